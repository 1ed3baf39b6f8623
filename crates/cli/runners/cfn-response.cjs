// The interface of the module that CloudFormation puts beside inline JavaScript code.

exports.SUCCESS = 'SUCCESS';
exports.FAILED = 'FAILED';

exports.send = async (event, context, Status, Data, id, NoEcho) => {
  const Reason = 'see what the function printed';
  const body = JSON.stringify({ Status, Reason, PhysicalResourceId: id || context.logStreamName, Data, NoEcho });
  await fetch(event.ResponseURL, { method: 'PUT', body });
  context.done();
};

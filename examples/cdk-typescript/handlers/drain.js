// `longhaul types typescript` prints these types.
/** @import * as longhaul from '../../../crates/cli/types/longhaul-types.js' */

const { GetQueueAttributesCommand, SQSClient } = require('@aws-sdk/client-sqs');

const sqs = new SQSClient();
const COUNTS = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible', 'ApproximateNumberOfMessagesDelayed'];

/** @type {(event: longhaul.Event<{ QueueUrl: string }>) => Promise<longhaul.OnEventResult>} */
exports.onEvent = async (event) => {
  return { PhysicalResourceId: event.ResourceProperties.QueueUrl };
};

/** @type {(event: longhaul.IsCompleteEvent<{ QueueUrl: string }>) => Promise<longhaul.IsCompleteResult>} */
exports.isComplete = async (event) => {
  if (event.RequestType !== 'Delete') {
    return { IsComplete: true };
  }
  const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl: event.ResourceProperties.QueueUrl, AttributeNames: COUNTS }));
  const left = COUNTS.reduce((sum, name) => sum + Number(Attributes[name]), 0);
  return { IsComplete: left === 0, Longhaul: { Progress: `messages left: ${left}` } };
};

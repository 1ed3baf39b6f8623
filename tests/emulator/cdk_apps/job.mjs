// Two jobs on one state machine: one with the role that `allow` makes, one with a role of its own.

import { App, CfnOutput, CfnParameter, Duration, Stack } from 'aws-cdk-lib';
import { Role } from 'aws-cdk-lib/aws-iam';
import { DefinitionBody, Pass, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Job } from 'longhaul-cdk';

const stack = new Stack(new App(), 'Jobs');
const machine = new StateMachine(stack, 'Machine', { definitionBody: DefinitionBody.fromChainable(new Pass(stack, 'Work')) });
const run = {
  recipe: 'stepfunctions:StartExecution',
  definition: { Data: { Output: 'Poll.output' } },
  parameters: { stateMachineArn: machine.stateMachineArn, input: new CfnParameter(stack, 'Input').valueAsString },
};

const allowed = new Job(stack, 'Allowed', { ...run, allow: [machine.stateMachineArn], totalTimeout: Duration.hours(8) });
new CfnOutput(stack, 'Execution', { value: allowed.ref });
new CfnOutput(stack, 'Output', { value: allowed.getAttString('Output') });

const role = new Role(stack, 'Role', { assumedBy: Job.principal(stack) });
machine.grantStartExecution(role);
machine.grantExecution(role, 'states:DescribeExecution', 'states:StopExecution');
new CfnOutput(stack, 'OwnOutput', { value: new Job(stack, 'Own', { ...run, role }).getAttString('Output') });

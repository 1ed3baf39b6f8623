import assert from 'node:assert/strict';
import { test } from 'node:test';
import { App, CfnCustomResource, CfnOutput, CustomResource, Duration, NestedStack, Stack, Stage } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Function, SingletonFunction } from 'aws-cdk-lib/aws-lambda';
import { CustomerManagedEncryptionConfiguration } from 'aws-cdk-lib/aws-stepfunctions';
import { Provider } from '../lib/index.js';
import {
  arnOf, CODE, definitionOf, logicalId, newFunction, newMachine, newProvider, newResource, newStack, settingsOf, templateOf,
} from './support.mjs';

const OPT_IN = [{ Key: 'longhaul', Value: 'longhaul' }];
const tagsOf = (construct) => definitionOf(construct).Properties.Tags;

test('a CustomResource with the service token gets the settings, and its stack the transform', () => {
  const stack = newStack();
  const [onEventHandler, isCompleteHandler] = [newFunction(stack, 'OnEvent'), newFunction(stack, 'IsComplete')];
  const provider = new Provider(stack, 'Provider', { onEventHandler, isCompleteHandler });
  const resource = new CustomResource(stack, 'Db', { serviceToken: provider.serviceToken, properties: { Size: 'large' } });

  assert.deepEqual(definitionOf(resource).Properties, {
    ServiceToken: { 'Fn::ImportValue': 'longhaul-ServiceToken' },
    Size: 'large',
    Longhaul: {
      OnEvent: arnOf(onEventHandler),
      IsComplete: arnOf(isCompleteHandler),
      Timeouts: { Create: '30m', Update: '30m', Delete: '30m' },
    },
  });
  assert.equal(templateOf(stack).Transform, 'Longhaul');
  assert.deepEqual([tagsOf(onEventHandler), tagsOf(isCompleteHandler)], [OPT_IN, OPT_IN]);
  assert.equal(tagsOf(onEventHandler.role), undefined);
});

test('onCancelHandler is a handler like the others', () => {
  const stack = newStack();
  const onCancelHandler = newFunction(stack, 'OnCancel');
  const resource = newResource(stack, newProvider(stack, { onCancelHandler }));
  assert.deepEqual(settingsOf(resource).OnCancel, arnOf(onCancelHandler));
  assert.deepEqual(tagsOf(onCancelHandler), OPT_IN);
});

test('two providers in one stack each serve their own resources, and no others', () => {
  const stack = newStack();
  const short = newResource(stack, newProvider(stack, { totalTimeout: Duration.minutes(5) }, 'Short'), {}, 'A');
  const long = newResource(stack, newProvider(stack, { totalTimeout: Duration.hours(5) }, 'Long'), {}, 'B');
  const foreign = new CustomResource(stack, 'C', { serviceToken: newFunction(stack, 'Classic').functionArn });

  assert.equal(settingsOf(short).Timeouts.Create, '5m');
  assert.equal(settingsOf(long).Timeouts.Create, '5h');
  assert.equal(settingsOf(foreign), undefined);
  assert.equal(templateOf(stack).Transform, 'Longhaul');
});

test('a resource in another stack imports the handlers, and only its stack is transformed', () => {
  const app = new App();
  const [consumer, producer] = [newStack(app, 'Consumer'), newStack(app, 'Producer')];
  const resource = newResource(consumer, newProvider(producer));

  const exported = Object.values(templateOf(producer).Outputs).map((output) => ({ 'Fn::ImportValue': output.Export.Name }));
  assert.deepEqual([settingsOf(resource).OnEvent, settingsOf(resource).IsComplete], exported);
  assert.deepEqual(consumer.dependencies, [producer]);
  assert.equal(templateOf(consumer).Transform, 'Longhaul');
  assert.equal(templateOf(producer).Transform, undefined);
});

test('a nested stack gets a transform of its own, and the handlers as parameters', () => {
  const parent = newStack();
  const nested = new NestedStack(parent, 'Nested');
  const resource = newResource(nested, newProvider(parent));

  assert.ok(settingsOf(resource).OnEvent.Ref in templateOf(nested).Parameters);
  assert.equal(templateOf(nested).Transform, 'Longhaul');
  assert.equal(templateOf(parent).Transform, undefined);
});

test('a provider works inside a stage', () => {
  const stack = newStack(new Stage(new App(), 'Production'));
  assert.equal(settingsOf(newResource(stack, newProvider(stack))).Timeouts.Create, '30m');
});

test('a CfnCustomResource is served too', () => {
  const stack = newStack();
  new CfnCustomResource(stack, 'Db', { serviceToken: newProvider(stack).serviceToken });
  assert.equal(templateOf(stack).Resources.Db.Properties.Longhaul.Timeouts.Create, '30m');
});

test('ref, getAtt and dependencies name the resource itself, for the transform to redirect', () => {
  const stack = newStack();
  const resource = newResource(stack, newProvider(stack));
  const dependent = newFunction(stack, 'Dependent');
  dependent.node.addDependency(resource);
  new CfnOutput(stack, 'Id', { value: resource.ref });
  new CfnOutput(stack, 'Endpoint', { value: resource.getAttString('Endpoint') });

  assert.deepEqual(templateOf(stack).Outputs, {
    Id: { Value: { Ref: 'Db' } },
    Endpoint: { Value: { 'Fn::GetAtt': ['Db', 'Endpoint'] } },
  });
  assert.ok(definitionOf(dependent).DependsOn.includes('Db'));
});

test('a state machine is named and tagged', () => {
  const stack = newStack();
  const stateMachine = newMachine(stack);
  const resource = newResource(stack, new Provider(stack, 'Provider', { stateMachine }));

  assert.deepEqual(settingsOf(resource).StateMachine, { Ref: logicalId(stateMachine) });
  assert.deepEqual(tagsOf(stateMachine), OPT_IN);
  Annotations.fromStack(stack).hasNoWarning('/Stack/Provider', Match.anyValue());
});

test("a state machine under a customer's key brings a warning that names the permission", () => {
  const stack = newStack();
  const encryptionConfiguration = new CustomerManagedEncryptionConfiguration(new Key(stack, 'Key'));
  new Provider(stack, 'Provider', { stateMachine: newMachine(stack, { encryptionConfiguration }) });
  Annotations.fromStack(stack).hasWarning('/Stack/Provider', Match.stringLikeRegexp('Stack/Machine is encrypted.*kms:Decrypt'));
});

test('a callback function is named and tagged', () => {
  const stack = newStack();
  const callbackHandler = newFunction(stack, 'Classic');
  const resource = newResource(stack, new Provider(stack, 'Provider', { callbackHandler }));

  assert.deepEqual(settingsOf(resource).Callback, arnOf(callbackHandler));
  assert.deepEqual(tagsOf(callbackHandler), OPT_IN);
});

for (const [kind, qualify] of Object.entries({
  'an alias': (handler) => handler.addAlias('live'),
  'a version': (handler) => handler.currentVersion,
  '$LATEST': (handler) => handler.latestVersion,
})) {
  test(`the function behind ${kind} is tagged`, () => {
    const stack = newStack();
    const handler = newFunction(stack, 'OnEvent');
    const onEventHandler = qualify(handler);
    const resource = newResource(stack, new Provider(stack, 'Provider', { onEventHandler }));

    assert.deepEqual(settingsOf(resource).OnEvent, stack.resolve(onEventHandler.functionArn));
    assert.deepEqual(tagsOf(handler), OPT_IN);
  });
}

test('the function behind a SingletonFunction is tagged', () => {
  const stack = newStack();
  const onEventHandler = new SingletonFunction(stack, 'OnEvent', { ...CODE, uuid: 'Shared' });
  new Provider(stack, 'Provider', { onEventHandler });
  assert.deepEqual(tagsOf(stack.node.findChild('SingletonLambdaShared')), OPT_IN);
});

test('an imported handler brings a warning that names the tag', () => {
  const stack = newStack();
  const onEventHandler = Function.fromFunctionName(stack, 'OnEvent', 'elsewhere');
  newResource(stack, new Provider(stack, 'Provider', { onEventHandler }));
  Annotations.fromStack(stack).hasWarning('/Stack/Provider', Match.stringLikeRegexp('Stack/OnEvent is imported.*longhaul=longhaul'));
});

test('another backend changes the import, the tag and the transform', () => {
  const stack = newStack();
  const onEventHandler = newFunction(stack, 'OnEvent');
  const resource = newResource(stack, newProvider(stack, { onEventHandler, backend: { stackName: 'data-team', macroName: 'DataTeam' } }));

  assert.deepEqual(definitionOf(resource).Properties.ServiceToken, { 'Fn::ImportValue': 'data-team-ServiceToken' });
  assert.deepEqual(tagsOf(onEventHandler), [{ Key: 'longhaul', Value: 'data-team' }]);
  assert.equal(templateOf(stack).Transform, 'DataTeam');
});

test("the transform goes after other macros and before AWS's own, unless the app has placed it", () => {
  const transformsAfter = (...added) => {
    const stack = newStack();
    added.forEach((transform) => stack.addTransform(transform));
    newResource(stack, newProvider(stack));
    return templateOf(stack).Transform;
  };
  assert.deepEqual(transformsAfter('Mine', 'AWS::LanguageExtensions'), ['Mine', 'Longhaul', 'AWS::LanguageExtensions']);
  assert.deepEqual(transformsAfter('Mine'), ['Mine', 'Longhaul']);
  assert.deepEqual(transformsAfter('AWS::LanguageExtensions', 'Longhaul'), ['AWS::LanguageExtensions', 'Longhaul']);
});

test("a handler is accepted if it is in the stack's account and region, or may be", () => {
  for (const env of [{ account: '111122223333', region: 'us-east-1' }, undefined]) {
    const stack = new Stack(new App(), 'Stack', { env });
    const arn = 'arn:aws:lambda:us-east-1:111122223333:function:f';
    const provider = newProvider(stack, { onEventHandler: Function.fromFunctionArn(stack, 'Imported', arn) });
    assert.equal(settingsOf(newResource(stack, provider)).OnEvent, arn);
  }
});

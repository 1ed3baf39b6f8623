// Where Longhaul means to differ from the CDK Provider. docs/migrating.md lists these for users.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { cdkProvider } from './cdk-provider.mjs';
import { startLonghaul } from './longhaul.mjs';
import { Stack } from './stack.mjs';

const longhaul = startLonghaul();
after(longhaul.stop);

const NAMED = { Return: { PhysicalResourceId: 'db-1' } };
const DONE = { Return: { IsComplete: true } };
const SMALL = { id: 'db-1', size: 'small' };
let stacks = 0;

/** Plays one story against each, and gives what it returned. */
async function both(story) {
  const name = `d${stacks++}`;
  return { theirs: await story(new Stack(name, cdkProvider)), ours: await story(new Stack(name, longhaul.provide)) };
}

const create = (stack, OnEvent, ...IsComplete) => stack.send('Create', { size: 'small' }, { OnEvent, IsComplete });

test('a handler gets a placeholder for the ResponseURL, and the key Longhaul', async () => {
  const { theirs, ours } = await both((stack) => create(stack, NAMED));
  assert.equal(theirs.Calls[0].Event.ResponseURL, theirs.Request.ResponseURL);
  assert.match(new URL(ours.Calls[0].Event.ResponseURL).hostname, /\.invalid$/);
  assert.equal(theirs.Calls[0].Event.Longhaul, undefined);
  assert.match(ours.Calls[0].Event.Longhaul.OperationId, /^[0-9a-f]{32}$/);
  assert.match(ours.Calls[0].Event.Longhaul.Token, /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
});

test('an Update that changes no property reaches no handler, and keeps the attributes', async () => {
  const OnEvent = { Return: { PhysicalResourceId: 'db-1', Data: { Port: '5432' } } };
  const { theirs, ours } = await both(async (stack) => {
    await create(stack, OnEvent);
    return stack.send('Update', { ...SMALL, oldSize: 'small' }, { OnEvent });
  });
  assert.deepEqual([theirs.Calls.length, ours.Calls.length], [1, 0]);
  assert.deepEqual(ours.Answer.Data, theirs.Answer.Data);
});

test('a throttled IsComplete is tried again', async () => {
  const { theirs, ours } = await both((stack) => create(stack, NAMED, { Raise: 'ThrottlingException: Rate exceeded' }, DONE));
  assert.deepEqual([theirs.Answer.Status, ours.Answer.Status], ['FAILED', 'SUCCESS']);
});

test('a time-out has another reason, but the same Delete follows it', async () => {
  const { theirs, ours } = await both(async (stack) => {
    const { Answer } = await create(stack, NAMED, { Return: { IsComplete: false, Longhaul: { Progress: 'copying 40%' } } });
    const { Calls } = await stack.send('Delete', { ...SMALL, id: Answer.PhysicalResourceId }, { OnEvent: NAMED, IsComplete: [DONE] });
    return { ...Answer, deleted: Calls[0].Event.PhysicalResourceId };
  });
  for (const { Status, deleted } of [theirs, ours]) {
    assert.deepEqual([Status, deleted], ['FAILED', 'db-1']);
  }
  assert.match(ours.Reason, /copying 40%/);
});

test('a response that CloudFormation would refuse becomes a failure that keeps the ID', async () => {
  const { theirs, ours } = await both((stack) => create(stack, { Return: { ...NAMED.Return, Data: { Large: 'x'.repeat(4096) } } }));
  assert.ok(JSON.stringify(theirs.Answer).length > 4096);
  assert.deepEqual([ours.Answer.Status, ours.Answer.PhysicalResourceId], ['FAILED', 'db-1']);
  assert.match(ours.Answer.Reason, /\d+ bytes/);
});

test('Data that is not a map is a failure that keeps the ID', async () => {
  const { theirs, ours } = await both((stack) => create(stack, { Return: { ...NAMED.Return, Data: 'text' } }));
  assert.equal(theirs.Answer.Data, 'text');
  assert.deepEqual([ours.Answer.Status, ours.Answer.PhysicalResourceId], ['FAILED', 'db-1']);
});

test('a numeric ID becomes text', async () => {
  const { theirs, ours } = await both((stack) => create(stack, { Return: { PhysicalResourceId: 42 } }));
  assert.deepEqual([theirs.Answer.PhysicalResourceId, ours.Answer.PhysicalResourceId], [42, '42']);
});

test('an IsComplete that returns a bare true fails at once, not at the time-out', async () => {
  const { theirs, ours } = await both((stack) => create(stack, NAMED, { Return: true }));
  assert.match(theirs.Answer.Reason, /timed out/);
  assert.match(ours.Answer.Reason, /must return {"IsComplete": true}/);
});

test('a result cannot change the IDs that tie an answer to its request', async () => {
  const { theirs, ours } = await both((stack) => create(stack, { Return: { RequestId: 'from-an-api' } }));
  assert.deepEqual([theirs.Answer.RequestId, ours.Answer.RequestId], ['from-an-api', ours.Request.RequestId]);
});

test('text that OnEvent returns is not spread over the event, letter by letter', async () => {
  const { theirs, ours } = await both((stack) => create(stack, { Return: 'ok' }, DONE));
  assert.deepEqual([theirs.Calls[1].Event[0], ours.Calls[1].Event[0]], ['o', undefined]);
  assert.equal(ours.Answer.Status, theirs.Answer.Status);
});

test('an empty ID from IsComplete keeps the ID', async () => {
  const { theirs, ours } = await both((stack) => create(stack, NAMED, { Return: { IsComplete: true, PhysicalResourceId: null } }));
  assert.match(theirs.Answer.PhysicalResourceId, /MISSING_PHYSICAL_ID/);
  assert.equal(ours.Answer.PhysicalResourceId, 'db-1');
});

test('another ID from a Delete\'s IsComplete is not sent on', async () => {
  const { theirs, ours } = await both(async (stack) => {
    await create(stack, NAMED, DONE);
    return stack.send('Delete', SMALL, { OnEvent: NAMED, IsComplete: [{ Return: { IsComplete: true, PhysicalResourceId: 'db-2' } }] });
  });
  assert.deepEqual([theirs.Answer.Status, theirs.Answer.PhysicalResourceId], ['SUCCESS', 'db-2']);
  assert.deepEqual([ours.Answer.Status, ours.Answer.PhysicalResourceId], ['SUCCESS', 'db-1']);
});

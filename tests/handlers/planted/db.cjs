// The twin of db.py.

const { randomUUID } = require('node:crypto');
const fs = require('node:fs');
const { join } = require('node:path');

const { STORE, BUG } = process.env;
const file = (name) => join(STORE, name);

function misbehave() {
  if (BUG === 'crashes') process.exit(7);
  while (BUG === 'hangs') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
  while (BUG === 'floods') console.log('x'.repeat(10_000));
}

function make(event) {
  const name = `db-${BUG === 'random-id' ? randomUUID() : event.Longhaul.Token}`;
  fs.writeFileSync(file(name), 'creating');
  return name;
}

function remove({ PhysicalResourceId: name }) {
  const exists = fs.existsSync(file(name));
  if (!name.startsWith('db-')) {
    if (BUG === 'unnamed') throw new Error(`not a database: ${name}`);
    return {};
  }
  if (BUG === 'busy' && exists && fs.readFileSync(file(name), 'utf8') === 'creating') {
    fs.writeFileSync(file(name), 'ready');
    throw new Error(`${name} is busy`);
  }
  if (BUG === 'not-found' && !exists) throw new Error(`no database ${name}`); // not-found
  for (const doomed of BUG === 'deletes-all' ? fs.readdirSync(STORE) : [name]) fs.rmSync(file(doomed), { force: true });
  return BUG === 'delete-id' ? { PhysicalResourceId: 'another' } : {};
}

const replaces = ({ ResourceProperties, OldResourceProperties: old }) => old && old.Engine !== ResourceProperties.Engine && BUG !== 'in-place';

exports.on_event = async (event) => {
  console.log('got', event.RequestType);
  if (event.RequestType === 'Delete') return remove(event);
  misbehave();
  if (event.RequestType === 'Create') {
    if (BUG === 'misspelt-id') return { PhysicalResourceID: make(event) };
    if (BUG === 'text-id') return JSON.stringify({ PhysicalResourceId: make(event) });
    const extras = { 'not-json': { Data: { At: 1n } }, 'data-list': { Data: [1] }, misspelt: { data: { A: '1' } }, 'misspelt-note': { Longhaul: { Progres: '1%' } } };
    return { PhysicalResourceId: make(event), ...extras[BUG] };
  }
  if (!fs.existsSync(file(event.PhysicalResourceId))) throw new Error('nothing to update');
  if (BUG === 'no-shrinking' && event.ResourceProperties.Size < event.OldResourceProperties.Size) throw new Error('it cannot shrink');
  if (BUG === 'text') return JSON.stringify({ Data: {} });
  return BUG === 'fresh-id' || (replaces(event) && BUG !== 'late-id') ? { PhysicalResourceId: make(event) } : {};
};

exports.is_complete = async (event) => {
  if (event.RequestType === 'Delete') return { IsComplete: true };
  if (BUG === 'never' || event.Longhaul.Poll < 2) return { IsComplete: false };
  if (BUG === 'misspelt-end') return { IsCompleted: true };
  const name = BUG === 'late-id' && replaces(event) ? make(event) : event.PhysicalResourceId;
  fs.writeFileSync(file(name), 'ready');
  const Data = { [BUG === 'no-attribute' ? 'Host' : 'Endpoint']: BUG === 'large-data' ? 'x'.repeat(5000) : name };
  return { IsComplete: true, PhysicalResourceId: name, Data };
};

exports.on_cancel = (event, context, callback) => callback(BUG === 'cancel' ? new Error('there is no job to stop') : null);

// Stands in for Lambda's Node.js runtime under `longhaul test`.
//
// Each line of standard input asks it to load a handler or to call one. Each reply is a line of
// standard output that starts with a marker, and all that handlers print goes to standard error.

import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { createRequire, syncBuiltinESMExports } from 'node:module';
import { sep } from 'node:path';
import { createInterface } from 'node:readline';
import tls from 'node:tls';
import { fileURLToPath, pathToFileURL } from 'node:url';

const [marker, callbackPort, certificate] = process.argv.slice(2);
// A handler may change its working folder.
const root = process.cwd();
const reply = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
// A loop that prints would otherwise fill the memory with what it has yet to write.
process.stderr._handle?.setBlocking?.(true);
process.setSourceMapsEnabled(true);

/** Trusts the certificate of the test's ResponseURL, on connections to its port only. */
function trustCallbacks() {
  const ca = new X509Certificate(Buffer.from(certificate, 'hex')).toString();
  const { connect } = tls;
  const { request } = https;
  tls.connect = (options, ...rest) =>
    connect(options?.host === '127.0.0.1' && String(options.port) === callbackPort ? { ...options, ca } : options, ...rest);
  // cfn-response and its copies ignore the URL's port.
  https.request = (options, ...rest) =>
    request(options?.hostname === '127.0.0.1' && options.path?.startsWith('/longhaul-callback/') ? { ...options, port: callbackPort } : options, ...rest);
  syncBuiltinESMExports();
}

function failure(name, message) {
  return Object.assign(new Error(message), { name });
}

/** With the project's own compiler, or else with Node's. */
async function loadTypeScript(file) {
  const require = createRequire(file);
  let compiler;
  try {
    compiler = require('typescript');
  } catch {
    // Node may manage without it.
  }
  if (!compiler?.transpileModule) {
    if (!process.features.typescript) {
      throw failure('Runtime.ImportModuleError', 'TypeScript needs Node 22.18 or later, or `npm install --save-dev typescript@6`');
    }
    return import(pathToFileURL(file));
  }
  const compilerOptions = { module: 'commonjs', target: 'es2022', esModuleInterop: true, inlineSourceMap: true };
  for (const extension of ['.ts', '.cts', '.mts']) {
    require.extensions[extension] = (module, name) => {
      const fileName = name.replace(/\.[cm]ts$/, '.ts');
      module._compile(compiler.transpileModule(readFileSync(name, 'utf8'), { compilerOptions, fileName }).outputText, name);
    };
  }
  return require(file);
}

async function load(file, name) {
  const module = await (/\.[cm]?ts$/.test(file) ? loadTypeScript(file) : import(pathToFileURL(file)));
  const find = (exports) => name.split('.').reduce((value, key) => value?.[key], exports);
  const handler = find(module) ?? find(module.default);
  if (typeof handler !== 'function') {
    throw failure('Runtime.HandlerNotFound', `the file exports no function ${name}`);
  }
  return handler;
}

/** The place is the innermost line of the user's own code. */
function describe(error) {
  const frames = String(error?.stack).matchAll(/(?:^|at |\()(file:\/\/\S+?|(?:\/|[A-Z]:\\)[^\n]*?):(\d+)(?::\d+)?\)?$/gm);
  const place = [...frames]
    .map(([, file, line]) => `${file.startsWith('file:') ? fileURLToPath(file) : file}:${line}`)
    .find((place) => place.startsWith(root + sep) && !place.slice(root.length).includes('node_modules'));
  const text = (value) => String(value).toWellFormed?.() ?? String(value);
  return { errorType: text(error?.name ?? typeof error), errorMessage: text(error?.message ?? error), place };
}

/** A handler ends by its promise, by its context, or by its callback once nothing is left to run. */
function call(handler, event, { timeoutMillis, ...values }) {
  const endsAt = Date.now() + timeoutMillis;
  return new Promise((resolve, reject) => {
    const done = (error, result) => (error ? reject(error) : resolve(result));
    let whenIdle = () => resolve(null);
    const context = {
      ...values,
      callbackWaitsForEmptyEventLoop: true,
      getRemainingTimeInMillis: () => Math.max(0, endsAt - Date.now()),
      done,
      succeed: resolve,
      fail: reject,
    };
    const callback = (error, result) => {
      whenIdle = () => done(error, result);
      if (error || !context.callbackWaitsForEmptyEventLoop) {
        whenIdle();
      }
    };
    process.removeAllListeners('beforeExit').once('beforeExit', () => whenIdle());
    process.removeAllListeners('uncaughtException').on('uncaughtException', reject);
    const returned = handler(event, context, callback);
    if (typeof returned?.then === 'function') {
      whenIdle = () => reject(failure('Runtime.ExitError', "the handler's promise never settled"));
      returned.then(resolve, reject);
    } else if (returned !== undefined && handler.length < 3) {
      resolve(returned);
    }
  });
}

async function serve(request) {
  let result;
  try {
    const handler = await load(request.file, request.function);
    result = request.event && (await call(handler, JSON.parse(request.event), request.context));
    return { result: JSON.stringify(result) ?? 'null' };
  } catch (error) {
    // The test still deletes what a result names that cannot be written as JSON.
    const id = result?.PhysicalResourceId;
    return { error: { ...describe(error), id: typeof id === 'string' ? id : undefined } };
  }
}

if (callbackPort) {
  trustCallbacks();
}
for await (const line of createInterface({ input: process.stdin })) {
  // The event loop could never become empty while it waits for the next request.
  process.stdin.unref();
  const outcome = await serve(JSON.parse(line));
  process.stdin.ref();
  reply(`\n${marker}${JSON.stringify(outcome)}\n`);
}
process.exit();

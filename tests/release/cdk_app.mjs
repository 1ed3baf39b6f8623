import { App, CfnOutput, CustomResource, Duration, Stack } from 'aws-cdk-lib';
import { Architecture, Code, Function, Runtime } from 'aws-cdk-lib/aws-lambda';
import { BackendStack, Provider } from 'longhaul-cdk';

const app = new App();
const backend = new BackendStack(app, 'Longhaul', {
  // The emulator runs this machine's binaries, knows no macros and answers over plain HTTP.
  architecture: process.arch === 'arm64' ? Architecture.ARM_64 : Architecture.X86_64,
  macroName: '',
  answerOrigins: ['http://127.0.0.1:*'],
});

const stack = new Stack(app, 'Shop');
const newFunction = (id, code) =>
  new Function(stack, id, { runtime: Runtime.PYTHON_3_13, handler: 'index.handle', code: Code.fromInline(code) });
const serviceTimeout = Number(app.node.getContext('serviceTimeout'));
const provider = new Provider(stack, 'Provider', {
  backend,
  onEventHandler: newFunction(
    'OnEvent',
    `import time
def handle(event, context):
    seconds = ${serviceTimeout + 2} if event["RequestType"] == "Create" else 1
    return {"PhysicalResourceId": "db-1", "EndsAt": time.time() + seconds}`,
  ),
  isCompleteHandler: newFunction(
    'IsComplete',
    `import time
def handle(event, context):
    if time.time() < event["EndsAt"]:
        return {"IsComplete": False}
    return {"IsComplete": True, "Data": {"Endpoint": event["ResourceProperties"]["Size"] + ".example"}}`,
  ),
  totalTimeout: Duration.hours(8),
  timeouts: { delete: Duration.seconds(40) },
});
const db = new CustomResource(stack, 'Db', {
  serviceToken: provider.serviceToken,
  serviceTimeout: Duration.seconds(serviceTimeout),
  properties: { Size: app.node.getContext('size') },
});
new CfnOutput(stack, 'Endpoint', { value: db.getAttString('Endpoint') });

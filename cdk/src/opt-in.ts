import { Annotations, Stack, TagManager, Token, TokenComparison } from 'aws-cdk-lib';
import { IFunction, IVersion } from 'aws-cdk-lib/aws-lambda';
import { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { IConstruct } from 'constructs';
import { errorAt } from './errors';

const TAG = 'longhaul';

/** Gives a handler the tag without which IAM does not let the backend call it. */
export function optIn(provider: IConstruct, handler: IFunction | IStateMachine, backend: string): void {
  const resource = resourceOf(handler);
  const tags = resource && TagManager.of(resource);
  if (!tags) {
    Annotations.of(provider).addWarningV2(
      'longhaul-cdk:importedHandler',
      `${handler.node.path} is imported, so it cannot be tagged here. ` +
        `Longhaul calls it only if it has the tag ${TAG}=${backend}.`,
    );
    return;
  }
  const tagged = tags.tagValues()[TAG];
  if (tagged !== undefined && tagged !== backend) {
    throw errorAt(provider, `${handler.node.path} is already a handler of the backend "${tagged}"; it cannot serve "${backend}" too`);
  }
  tags.setTag(TAG, backend);
  // `Tags.of(scope)` is applied later and can overwrite the tag, so check it again at the end.
  provider.node.addValidation({
    validate: () => {
      const value = tags.tagValues()[TAG];
      const change = value === undefined ? 'removed' : `set to "${value}"`;
      return value === backend ? [] : [`${handler.node.path} needs the tag ${TAG}=${backend}, but the app has it ${change}; leave that tag alone`];
    },
  });
}

/** The backend that serves `resource` calls handlers of its own account and region only. */
export function checkSameEnvironment(resource: IConstruct, handler: IFunction | IStateMachine): void {
  const { env } = 'functionArn' in handler ? unqualified(handler) : handler;
  const stack = Stack.of(resource);
  for (const part of ['account', 'region'] as const) {
    if (Token.compareStrings(env[part], stack[part]) === TokenComparison.DIFFERENT) {
      throw errorAt(
        resource,
        `its handler ${handler.node.path} is in the ${part} ${env[part]}, which the backend cannot reach; use one in ${stack[part]}`,
      );
    }
  }
}

function resourceOf(handler: IFunction | IStateMachine): IConstruct | undefined {
  // A SingletonFunction is a proxy. Its `permissionsNode` is the node of the real function.
  return ('functionArn' in handler ? unqualified(handler).permissionsNode : handler.node).defaultChild;
}

/** Tags belong to the function, not to an alias or a version of it. */
function unqualified(handler: IFunction): IFunction {
  const { lambda } = handler as Partial<IVersion>;
  return lambda ? unqualified(lambda) : handler;
}

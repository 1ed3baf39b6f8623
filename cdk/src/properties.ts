// What a user gave a custom resource.

import { CfnResource } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { errorAt } from './errors';
import { OperationOptions } from './options';

function propertiesOf(resource: CfnResource): Record<string, unknown> {
  // The accessor is protected, and the CDK offers no public way to read an untyped resource.
  return resource['cfnProperties'];
}

export function serviceTokenOf(node?: IConstruct): unknown {
  if (!CfnResource.isCfnResource(node)) {
    return undefined;
  }
  const type = node.cfnResourceType;
  if (!type.startsWith('Custom::') && type !== 'AWS::CloudFormation::CustomResource') {
    return undefined;
  }
  // CfnCustomResource keeps it in camel case.
  const properties = propertiesOf(node);
  return properties.ServiceToken ?? properties.serviceToken;
}

/** In seconds, if it is set and known at synthesis. */
export function serviceTimeoutOf(resource: CfnResource): number | undefined {
  const properties = propertiesOf(resource);
  const seconds = Number(properties.ServiceTimeout ?? properties.serviceTimeout);
  // An unresolved token becomes a negative number or NaN.
  return seconds >= 1 ? seconds : undefined;
}

export function checkProperties(resource: CfnResource, options: OperationOptions): void {
  if ('Longhaul' in propertiesOf(resource)) {
    throw errorAt(resource, 'the provider writes the Longhaul property; use provider.configure(resource, options) instead');
  }
  checkReplaceOn(resource, options);
}

export function checkReplaceOn(resource: CfnResource, options: OperationOptions): void {
  const names = Object.keys(propertiesOf(resource));
  // A name that is merely absent may be an optional property.
  for (const name of options.replaceOn ?? []) {
    const meant = names.find((other) => other.toLowerCase() === name.toLowerCase());
    if (meant && !names.includes(name)) {
      throw errorAt(resource, `replaceOn: there is no property "${name}"; did you mean "${meant}"?`);
    }
  }
}

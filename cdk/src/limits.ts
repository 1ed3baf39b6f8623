import { Stack, Token } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { Backend, resolveBackend, useBackend } from './backend';
import { BackendStack } from './backend-stack';
import { errorAt } from './errors';
import { count } from './values';

/** Properties of `Limits`. */
export interface LimitsProps {
  /**
   * How many resources CloudFormation may work on at once, by type or pattern.
   *
   * A key is a type such as `AWS::SSM::Parameter`, or a pattern such as `AWS::Route53::*`.
   */
  readonly concurrency: Record<string, number>;

  /**
   * The deployment of Longhaul whose macro applies the limits: its names, or the `BackendStack` of this app.
   *
   * @default - the stack "longhaul" and the macro "Longhaul"
   */
  readonly backend?: Backend | BackendStack;
}

/**
 * Keeps CloudFormation from starting all of a stack's resources of one type at once.
 *
 * The limits hold for the whole stack that contains this construct, but not for stacks nested in it.
 * Where several `Limits` name one type, the lowest holds.
 */
export class Limits extends Construct {
  constructor(scope: Construct, id: string, props: LimitsProps) {
    super(scope, id);
    const stack = Stack.of(this);
    const metadata = stack.templateOptions.metadata?.Longhaul;
    const limits: Record<string, number> = { ...metadata?.Limits };
    for (const [type, limit] of Object.entries(props.concurrency)) {
      if (!/^[\w*@-]+(::[\w*@-]+)*$/.test(type) || !/::|\*/.test(type)) {
        throw errorAt(this, `concurrency: ${JSON.stringify(type)} is not a type like AWS::SSM::Parameter or a pattern like AWS::Route53::*`);
      }
      if (Token.isUnresolved(limit)) {
        throw errorAt(this, `concurrency of ${type}: must be a plain number, as it shapes the template`);
      }
      count(this, `concurrency of ${type}`, limit, 1);
      limits[type] = Math.min(limit, limits[type] ?? limit);
    }
    stack.addMetadata('Longhaul', { ...metadata, Limits: limits });
    useBackend(this, resolveBackend(this, props.backend));
  }
}

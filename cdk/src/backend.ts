import { Stack, Token, TokenComparison } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { BackendStack } from './backend-stack';
import { errorAt } from './errors';

/** A deployment of Longhaul in the account and region of the stacks that use it. */
export interface Backend {
  /**
   * The name of the backend's stack.
   *
   * @default "longhaul"
   */
  readonly stackName?: string;

  /**
   * The backend's `MacroName` parameter.
   *
   * @default "Longhaul"
   */
  readonly macroName?: string;
}

export interface ResolvedBackend extends Required<Backend> {
  /** The backend's stack, if this app deploys it. */
  readonly stack?: Stack;
}

export function resolveBackend(where: IConstruct, backend: Backend | BackendStack = {}): ResolvedBackend {
  const { stackName = 'longhaul', macroName = 'Longhaul' } = backend;
  if (!/^[A-Za-z][A-Za-z0-9-]{0,127}$/.test(stackName)) {
    throw errorAt(where, `backend.stackName: ${JSON.stringify(stackName)} is not a stack's name; write it out, such as "longhaul"`);
  }
  if (!/^[\w-]{1,255}$/.test(macroName)) {
    throw errorAt(where, `backend.macroName: ${JSON.stringify(macroName)} is not a macro's name; write it out, such as "Longhaul"`);
  }
  return { stackName, macroName, stack: Stack.isStack(backend) ? backend : undefined };
}

/** Has the stack that holds `where` deployed after the backend, if this app deploys that. */
export function dependOnBackend(where: IConstruct, { stack: backend }: ResolvedBackend): void {
  if (!backend) {
    return;
  }
  const stack = Stack.of(where);
  if (stack === backend) {
    throw errorAt(where, "is in the backend's own stack, which cannot import from itself; put it in another stack");
  }
  for (const part of ['account', 'region'] as const) {
    if (Token.compareStrings(backend[part], stack[part]) === TokenComparison.DIFFERENT) {
      throw errorAt(where, `its backend ${backend.node.path} is in the ${part} ${backend[part]}; give it one in ${stack[part]}`);
    }
  }
  // Newer versions of the CDK warn of the old name, and older ones lack the new.
  (stack.addStackDependency ?? stack.addDependency).call(stack, backend, `${where.node.path} uses the backend`);
}

const backendOfStack = new WeakMap<Stack, ResolvedBackend>();

/** Adds the backend's transform to the stack that holds `where`. */
export function useBackend(where: IConstruct, backend: ResolvedBackend): void {
  const stack = Stack.of(where);
  const inUse = backendOfStack.get(stack) ?? backend;
  // A macro expands every Longhaul resource of a template, so two backends cannot share one.
  if (inUse.stackName !== backend.stackName || inUse.macroName !== backend.macroName) {
    throw errorAt(
      where,
      `uses ${describe(backend)}, but its stack already uses ${describe(inUse)}; ` +
        'give every Provider, Job and Limits of one stack the same backend',
    );
  }
  backendOfStack.set(stack, backend);
  dependOnBackend(where, backend);
  const transforms = [...(stack.templateOptions.transforms ?? [])];
  if (!transforms.includes(backend.macroName)) {
    // CloudFormation's guide asks for custom macros to come before AWS's own transforms.
    const firstOfAws = transforms.findIndex((name) => name.startsWith('AWS::'));
    transforms.splice(firstOfAws < 0 ? transforms.length : firstOfAws, 0, backend.macroName);
    stack.templateOptions.transforms = transforms;
  }
}

function describe(backend: ResolvedBackend): string {
  return `the backend "${backend.stackName}" with the macro "${backend.macroName}"`;
}

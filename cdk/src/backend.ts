import { Stack } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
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

export type ResolvedBackend = Required<Backend>;

export function resolveBackend(where: IConstruct, backend: Backend = {}): ResolvedBackend {
  const { stackName = 'longhaul', macroName = 'Longhaul' } = backend;
  if (!/^[A-Za-z][A-Za-z0-9-]{0,127}$/.test(stackName)) {
    throw errorAt(where, `backend.stackName: ${JSON.stringify(stackName)} is not a stack's name; write it out, such as "longhaul"`);
  }
  if (!/^[\w-]{1,255}$/.test(macroName)) {
    throw errorAt(where, `backend.macroName: ${JSON.stringify(macroName)} is not a macro's name; write it out, such as "Longhaul"`);
  }
  return { stackName, macroName };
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

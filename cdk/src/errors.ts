import { IConstruct } from 'constructs';

/** The message starts with the construct's path, because a stack trace through jsii lacks it. */
export function errorAt(where: IConstruct, message: string): Error {
  return new Error(`[${where.node.path}] ${message}`);
}

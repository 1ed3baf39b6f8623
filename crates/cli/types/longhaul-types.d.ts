// The events that Longhaul sends a handler, and the results that it accepts.
//
// `longhaul types typescript` prints this file. For keys of your own, which OnEvent passes on to
// IsComplete, extend OnEventResult and IsCompleteEvent.

export type RequestType = 'Create' | 'Update' | 'Delete';

/** CloudFormation sends every scalar as a string. */
export type Property = string | Property[] | { [key: string]: Property };
export type Properties = Record<string, Property>;

/** An operation that failed or was cut short. */
export interface Failure {
  OperationId: string;
  RequestType: RequestType;
  Result: Record<string, unknown>;
  State: unknown;
}

/** The last failure on this resource. */
export interface Previous extends Failure {
  /** Those before it, newest first. */
  Earlier?: Failure[];
}

/** The `Longhaul` key of an event. */
export interface Operation {
  OperationId: string;
  /** The operation's ID as a UUID, for idempotency tokens. */
  Token: string;
  /** RFC 3339. */
  Deadline: string;
  Poll: number;
  IsRollback: boolean;
  /** What this operation's last result set, or `{}`. */
  State: unknown;
  /** What any result for this resource last set, or `{}`. */
  Private: unknown;
  Previous?: Previous;
  /** Only for OnCancel. */
  Cause?: 'TimedOut' | 'Cancelled' | 'Superseded' | 'GivenUp';
}

/** What OnEvent and a Callback function get. */
export interface Event<P = Properties> {
  RequestType: RequestType;
  ServiceToken: string;
  ResponseURL: string;
  StackId: string;
  RequestId: string;
  LogicalResourceId: string;
  ResourceType: string;
  ResourceProperties: P;
  /** Only on an Update. */
  OldResourceProperties?: P;
  /** Absent in the first call of a Create. */
  PhysicalResourceId?: string;
  Longhaul: Operation;
}

/** What IsComplete and OnCancel get: the event, with OnEvent's result laid over it. */
export interface IsCompleteEvent<P = Properties> extends Event<P> {
  PhysicalResourceId: string;
  Data?: Record<string, unknown>;
  NoEcho?: boolean;
}

/** The `Longhaul` key of a result. */
export interface Notes {
  State?: unknown;
  Private?: unknown;
  Progress?: string;
  /** A duration, such as `30s`. */
  RetryAfter?: string;
}

export interface OnEventResult {
  PhysicalResourceId?: string;
  Data?: Record<string, unknown>;
  NoEcho?: boolean;
  Longhaul?: Notes;
}

/** `Data`, `NoEcho` and `PhysicalResourceId` belong only in the last result. */
export interface IsCompleteResult extends OnEventResult {
  IsComplete: boolean;
}

/** What is PUT to a Callback function's `ResponseURL`. */
export interface CallbackBody extends OnEventResult {
  Status: 'SUCCESS' | 'FAILED';
  Reason?: string;
}

import { IFunction } from 'aws-cdk-lib/aws-lambda';
import { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Backend } from './backend';
import { BackendStack } from './backend-stack';
import { OperationOptions } from './options';

/** Exactly one of `onEventHandler`, `stateMachine` and `callbackHandler` does the work. */
export interface ProviderProps extends OperationOptions {
  /**
   * Starts each Create, Update and Delete, with the contract of the CDK's own `Provider`.
   *
   * @default - `stateMachine` or `callbackHandler` does the work
   */
  readonly onEventHandler?: IFunction;

  /**
   * Is polled after `onEventHandler` until it reports that the work is done.
   *
   * @default - the operation ends when `onEventHandler` returns
   */
  readonly isCompleteHandler?: IFunction;

  /**
   * Is called once when an operation that reached `onEventHandler` times out, is cancelled or is superseded.
   *
   * @default - the work that `onEventHandler` started goes on
   */
  readonly onCancelHandler?: IFunction;

  /**
   * A standard state machine. Its input is the event and its output the result.
   *
   * @default - `onEventHandler` or `callbackHandler` does the work
   */
  readonly stateMachine?: IStateMachine;

  /**
   * A function that answers by a PUT to the event's `ResponseURL`, as cfn-response and crhelper do.
   *
   * The backend must have `EnableCallbacks` set.
   *
   * @default - `onEventHandler` or `stateMachine` does the work
   */
  readonly callbackHandler?: IFunction;

  /**
   * The deployment of Longhaul that drives the handlers: its names, or the `BackendStack` of this app.
   *
   * @default - the stack "longhaul" and the macro "Longhaul"
   */
  readonly backend?: Backend | BackendStack;
}

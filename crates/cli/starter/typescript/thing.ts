// A make-believe resource. Put your own calls where the comments are.

import type { Event, IsCompleteEvent, IsCompleteResult, OnEventResult } from './longhaul-types.js';

interface Properties {
  Size: string;
}

/** Starts the work, and returns at once. */
export async function onEvent(event: Event<Properties>): Promise<OnEventResult> {
  switch (event.RequestType) {
    case 'Create':
      // A Create can be repeated. The token stays the same, so name the resource by it, or pass
      // it as the API's idempotency token.
      return { PhysicalResourceId: `thing-${event.Longhaul.Token}` };
    case 'Update':
      // Change the resource. Return another ID only for a new one: the old ID is then deleted.
      return {};
    case 'Delete':
      // Delete the resource. It may be gone already, or never have been made. Both are successes.
      return {};
  }
}

/** Is polled until the work has ended. Throwing fails the operation. */
export async function isComplete(event: IsCompleteEvent<Properties>): Promise<IsCompleteResult> {
  // Ask how the work is going.
  if (event.Longhaul.Poll < 2) {
    return { IsComplete: false, Longhaul: { Progress: 'starting' } };
  }
  return { IsComplete: true, Data: { Endpoint: `${event.ResourceProperties.Size}.thing.example` } };
}

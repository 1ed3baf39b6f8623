"""The events that Longhaul sends a handler, and the results that it accepts.

`longhaul types python` prints this file. It needs Python 3.11 or later. For keys of your own, which
`OnEvent` passes on to `IsComplete`, subclass `OnEventResult` and `IsCompleteEvent`.
"""

from typing import Any, Literal, NotRequired, TypedDict

RequestType = Literal["Create", "Update", "Delete"]


class Failure(TypedDict):
    """An operation that failed or was cut short."""

    OperationId: str
    RequestType: RequestType
    Result: dict[str, Any]
    State: Any


class Previous(Failure):
    """The last failure on this resource. `Earlier` has those before it, newest first."""

    Earlier: NotRequired[list[Failure]]


class Operation(TypedDict):
    """The `Longhaul` key of an event."""

    OperationId: str
    Token: str
    Deadline: str
    Poll: int
    IsRollback: bool
    State: Any
    Private: Any
    Previous: NotRequired[Previous]
    Cause: NotRequired[Literal["TimedOut", "Cancelled", "Superseded", "GivenUp"]]


class Event(TypedDict):
    """What `OnEvent` and a `Callback` function get. Every scalar property is a string."""

    RequestType: RequestType
    ServiceToken: str
    ResponseURL: str
    StackId: str
    RequestId: str
    LogicalResourceId: str
    ResourceType: str
    ResourceProperties: dict[str, Any]
    OldResourceProperties: NotRequired[dict[str, Any]]
    PhysicalResourceId: NotRequired[str]
    Longhaul: Operation


class IsCompleteEvent(Event):
    """What `IsComplete` and `OnCancel` get: the event, with `OnEvent`'s result laid over it."""

    Data: NotRequired[dict[str, Any]]
    NoEcho: NotRequired[bool]


class Notes(TypedDict, total=False):
    """The `Longhaul` key of a result."""

    State: Any
    Private: Any
    Progress: str
    RetryAfter: str


class OnEventResult(TypedDict, total=False):
    PhysicalResourceId: str
    Data: dict[str, Any]
    NoEcho: bool
    Longhaul: Notes


class IsCompleteResult(OnEventResult):
    """`Data`, `NoEcho` and `PhysicalResourceId` belong only in the last result."""

    IsComplete: bool


class CallbackBody(OnEventResult):
    """What is PUT to a `Callback` function's `ResponseURL`."""

    Status: Literal["SUCCESS", "FAILED"]
    Reason: NotRequired[str]

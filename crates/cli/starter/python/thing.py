"""A make-believe resource. Put your own calls where the comments are."""

from longhaul_types import Event, IsCompleteEvent, IsCompleteResult, OnEventResult


def on_event(event: Event, context: object) -> OnEventResult:
    """Starts the work, and returns at once."""
    if event["RequestType"] == "Create":
        # A Create can be repeated. The token stays the same, so name the resource by it, or pass
        # it as the API's idempotency token.
        return {"PhysicalResourceId": f"thing-{event['Longhaul']['Token']}"}
    if event["RequestType"] == "Update":
        # Change the resource. Return another ID only for a new one: the old ID is then deleted.
        return {}
    # Delete the resource. It may be gone already, or never have been made. Both are successes.
    return {}


def is_complete(event: IsCompleteEvent, context: object) -> IsCompleteResult:
    """Is polled until the work has ended. Raising fails the operation."""
    # Ask how the work is going.
    if event["Longhaul"]["Poll"] < 2:
        return {"IsComplete": False, "Longhaul": {"Progress": "starting"}}
    size = event["ResourceProperties"]["Size"]
    return {"IsComplete": True, "Data": {"Endpoint": f"{size}.thing.example"}}

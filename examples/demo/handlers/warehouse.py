"""Handlers for a make-believe warehouse. Real ones would start a job and ask how it is going."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `longhaul types python` prints this module.
    from longhaul_types import Event, IsCompleteEvent, IsCompleteResult, OnEventResult

JOB_SECONDS = 20
UNDO_SECONDS = 2


def on_event(event: Event, context: object) -> OnEventResult:
    """Starts the job. `State` is handed to the next call."""
    size = event["ResourceProperties"]["Size"]
    rolling_back = event["Longhaul"]["IsRollback"]
    match event["RequestType"]:
        case "Create":
            print(f"> building a {size} warehouse")
        case "Update":
            verb = "rolling back" if rolling_back else "resizing"
            print(f"> {verb} from {event['OldResourceProperties']['Size']} to {size}")
        case "Delete":
            print(f"> tearing down {event['PhysicalResourceId']}")
    job = {"Started": time.time(), "Seconds": UNDO_SECONDS if rolling_back else JOB_SECONDS}
    return {"PhysicalResourceId": "warehouse-1", "Longhaul": {"State": job}}


def is_complete(event: IsCompleteEvent, context: object) -> IsCompleteResult:
    """Says whether the job has ended. Raising fails the operation."""
    job = event["Longhaul"]["State"]
    share = (time.time() - job["Started"]) / job["Seconds"]
    if share < 1:
        print(f"> {share:.0%} done")
        return {"IsComplete": False, "Longhaul": {"Progress": f"{share:.0%} done"}}
    size = event["ResourceProperties"]["Size"]
    if size == "colossal" and event["RequestType"] != "Delete":
        raise RuntimeError("there is no room for a colossal warehouse")
    print("> finished")
    return {"IsComplete": True, "Data": {"Endpoint": f"{size}.warehouse.example"}}

"""Stands in for a long job: the only work is to let the time pass."""

from __future__ import annotations

import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `longhaul types python` prints this module.
    from longhaul_types import Event, IsCompleteEvent, IsCompleteResult, OnEventResult

    class Started(OnEventResult):
        EndsAt: float

    class Running(IsCompleteEvent):
        EndsAt: float


def on_event(event: Event, context: object) -> Started:
    if event["RequestType"] == "Delete":
        return {"EndsAt": 0}
    return {"EndsAt": time.time() + float(event["ResourceProperties"]["Seconds"])}


def is_complete(event: Running, context: object) -> IsCompleteResult:
    left = event["EndsAt"] - time.time()
    if left > 0:
        return {"IsComplete": False, "Longhaul": {"Progress": f"{left:.0f} s to go"}}
    return {"IsComplete": True, "Data": {"FinishedAt": datetime.now(UTC).isoformat()}}

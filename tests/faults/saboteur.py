"""Stands in front of `start`, and plants the fault that a stack's tag `fault` names."""

import json
import os
import urllib.request
from typing import Any

import boto3

cloudformation, functions = boto3.client("cloudformation"), boto3.client("lambda")


def handle(event: dict[str, Any], context: object) -> None:
    (stack,) = cloudformation.describe_stacks(StackName=event["StackId"])["Stacks"]
    fault = next((tag["Value"] for tag in stack["Tags"] if tag["Key"] == "fault"), None)
    status = plant(fault, event, stack["StackStatus"])
    if status is None:
        start, payload = os.environ["START"], json.dumps(event)
        functions.invoke(FunctionName=start, InvocationType="Event", Payload=payload)
        return
    keys = ("StackId", "RequestId", "LogicalResourceId", "PhysicalResourceId")
    answer = {key: event[key] for key in keys} | {"Status": status, "Reason": "planted"}
    body, headers = json.dumps(answer).encode(), {"Content-Type": ""}
    request = urllib.request.Request(event["ResponseURL"], body, headers, method="PUT")
    urllib.request.urlopen(request, timeout=30).close()


def plant(fault: str | None, event: dict[str, Any], stack_status: str) -> str | None:
    """Changes the request, or gives the status to answer it with in the backend's place."""
    settings, kind = event["ResourceProperties"]["Longhaul"], event["RequestType"]
    is_own = event["ResourceType"] == "Custom::Verify"
    match fault:
        case "never polls":
            settings.pop("IsComplete", None)
        case "mixes up the old properties" if is_own and kind == "Update":
            event["OldResourceProperties"]["Size"] = "other"
        case "skips rollbacks" if is_own:
            settings["Rollback"] = "skip"
        case "drops Deletes" if is_own and kind == "Delete":
            return "SUCCESS"
        case "fails Deletes" if is_own and kind == "Delete":
            return "FAILED"
        case "lets relays pass" if "Relay" in settings and kind == "Delete":
            return "SUCCESS"
        case "cuts timeouts" if is_own:
            settings["Timeouts"]["Create"] = "100s"
        case "grants only an hour" if is_own:
            settings["Timeouts"]["Create"] = "1h"
        case "takes another role" if is_own:
            settings["Role"] += "-other"
        case "never stops a run" if is_own:
            settings["Job"] = {"Recipe": settings["Job"], "Stop": False}
            if old := event.get("OldResourceProperties"):
                old["Longhaul"]["Job"] = settings["Job"]
        case "ignores Concurrency" | "ignores Rate" if is_own:
            del settings["Throttle"][fault.removeprefix("ignores ")]
    return None

"""A file in STORE, named by its properties. TAKEN says what a Create does if it exists."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

Json = dict[str, Any]
STORE, TAKEN = Path(os.environ["STORE"]), os.environ.get("TAKEN", "takes-over")


def file_of(event: Json) -> Path:
    properties = event["ResourceProperties"]
    return STORE / str(properties.get("Name") or properties["File"])


def make(event: Json) -> None:
    file = file_of(event)
    if file.exists() and file.read_text() != "test" and TAKEN != "takes-over":
        if TAKEN == "exits":
            raise SystemExit(f"{file.name} already exists")
        raise RuntimeError(f"{file.name} already exists")
    if not file.exists():
        file.write_text("test")


def on_event(event: Json, context: object) -> Json:
    if event["RequestType"] == "Delete":
        file_of(event).unlink(missing_ok=True)
        return {}
    if TAKEN != "fails-later":
        make(event)
    return {"PhysicalResourceId": f"arn:aws:files:us-east-1:123456789012:{file_of(event).name}"}


def is_complete(event: Json, context: object) -> Json:
    if event["RequestType"] != "Delete":
        make(event)
    return {"IsComplete": True}


def classic(event: Json, context: object) -> None:
    try:
        body = {"Status": "SUCCESS"} | on_event(event, context)
    except RuntimeError:
        body = {"Status": "FAILED", "Reason": "see the log", "PhysicalResourceId": "a log stream"}
    urlopen(Request(event["ResponseURL"], json.dumps(body).encode(), method="PUT")).close()

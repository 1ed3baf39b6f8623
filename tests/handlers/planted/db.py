"""A database that is a file in STORE. BUG names the one mistake that the handlers make."""

import json
import os
import time
import uuid
from pathlib import Path
from typing import Any

Json = dict[str, Any]
STORE, BUG = Path(os.environ["STORE"]), os.environ.get("BUG", "")


def misbehave() -> None:
    if BUG == "crashes":
        os._exit(7)
    while BUG == "hangs":
        time.sleep(1)
    while BUG == "floods":
        print("x" * 10_000)
    if BUG == "odd-text":
        raise ValueError('<a href="x">&\x1b[2J\x00\uffff\U0001f680')


def make(event: Json) -> str:
    name = f"db-{uuid.uuid4() if BUG == 'random-id' else event['Longhaul']['Token']}"
    (STORE / name).write_text("creating")
    return name


def delete(event: Json) -> Json:
    name = event["PhysicalResourceId"]
    file = STORE / name
    if not name.startswith("db-"):
        if BUG == "unnamed":
            raise ValueError(f"not a database: {name}")
        return {}
    if BUG == "undeletable" or (BUG == "busy" and file.exists() and file.read_text() == "creating"):
        (STORE / name).write_text("ready")
        raise RuntimeError(f"{name} is busy")
    if BUG == "not-found" and not file.exists():
        raise LookupError(f"no database {name}")  # not-found
    for doomed in STORE.iterdir() if BUG == "deletes-all" else [file]:
        doomed.unlink(missing_ok=True)
    return {"PhysicalResourceId": "another"} if BUG == "delete-id" else {}


def replaces(event: Json) -> bool:
    new, old = event["ResourceProperties"], event.get("OldResourceProperties")
    return old is not None and old.get("Engine") != new.get("Engine") and BUG != "in-place"


def on_event(event: Json, context: object) -> Json | str:
    print("got", event["RequestType"])
    if event["RequestType"] == "Delete":
        return delete(event)
    misbehave()
    if event["RequestType"] == "Create":
        result: Json = {"PhysicalResourceId": make(event)}
        extras: dict[str, Json] = {
            "data-list": {"Data": [1]},
            "not-json": {"Data": {"At": STORE}},
            "misspelt": {"data": {"A": "1"}},
            "misspelt-note": {"Longhaul": {"Progres": "1%"}},
        }
        if BUG == "misspelt-id":
            return {"PhysicalResourceID": result["PhysicalResourceId"]}
        if BUG == "text-id":
            return json.dumps(result)
        if BUG == "slow":
            time.sleep(1)
        return result | extras.get(BUG, {})
    if not (STORE / event["PhysicalResourceId"]).exists():
        raise LookupError("nothing to update")
    if BUG == "no-shrinking" and event["ResourceProperties"]["Size"] == "1":
        if event["OldResourceProperties"]["Size"] == "2":
            raise ValueError("it cannot shrink")
    elif BUG == "text":
        return json.dumps({"Data": {}})
    if BUG == "fresh-id" or (replaces(event) and BUG != "late-id"):
        return {"PhysicalResourceId": make(event)}
    return {}


def is_complete(event: Json, context: object) -> Json:
    if event["RequestType"] == "Delete":
        return {"IsComplete": True}
    if BUG == "never" or event["Longhaul"]["Poll"] < 2:
        return {"IsComplete": False}
    if BUG == "misspelt-end":
        return {"IsCompleted": True}
    name = make(event) if BUG == "late-id" and replaces(event) else event["PhysicalResourceId"]
    (STORE / name).write_text("ready")
    key = "Host" if BUG == "no-attribute" else "Endpoint"
    data = {key: "x" * 5000 if BUG == "large-data" else name}
    return {"IsComplete": True, "PhysicalResourceId": name, "Data": data}


def on_cancel(event: Json, context: object) -> None:
    if BUG == "cancel":
        raise RuntimeError("there is no job to stop")

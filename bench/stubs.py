"""Local endpoints: Lambda's runtime API, and as much of AWS as one quick Create needs."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from bench.events import function_arn
from bench.server import Request, Response, as_json
from harness import Json


@dataclass
class RuntimeApi:
    """Hands out one event, and notes when its result comes."""

    event: bytes
    ended: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    ended_at: float = 0
    result: Request | None = None
    on_initialised: Callable[[], None] = lambda: None
    """Called when the function asks for its event."""

    def __call__(self, request: Request) -> Response:
        if request.method == "POST":
            self.ended_at, self.result = time.perf_counter(), request
            self.ended.set()
            # The process stays as it is until it has been measured.
            self.released.wait()
            return Response(status=202)
        self.on_initialised()
        headers = {
            "Lambda-Runtime-Aws-Request-Id": "first",
            "Lambda-Runtime-Deadline-Ms": str(int(time.time() + 900) * 1000),
            "Lambda-Runtime-Invoked-Function-Arn": function_arn("bench"),
        }
        return Response(self.event, headers=headers)


@dataclass
class Services:
    """Every request succeeds at once."""

    items: dict[tuple[str, str], Json] = field(default_factory=dict)
    objects: dict[str, bytes] = field(default_factory=dict)
    executions: list[bytes] = field(default_factory=list)
    answers: list[Json] = field(default_factory=list)
    queries: int = 0
    result: Json = field(default_factory=dict)
    """What OnEvent returns besides an ID."""
    is_complete: bool = True
    overdue: list[Json] = field(default_factory=list)
    """What the next query of an index finds."""

    def __call__(self, request: Request) -> Response:
        path = request.path.partition("?")[0]
        if target := request.headers["X-Amz-Target"]:
            return as_json(self._act(target.rpartition(".")[2], json.loads(request.body)))
        if path.endswith("/invocations"):
            if "is-complete" in path:
                return as_json({"IsComplete": self.is_complete})
            return as_json({"PhysicalResourceId": "db-1"} | self.result)
        if path == "/answer":
            self.answers.append(json.loads(request.body))
        elif request.method == "PUT":
            self.objects[path] = request.body
        elif "list-type=2" in request.path:
            return Response(b"<ListBucketResult></ListBucketResult>")
        elif request.method == "GET":
            return Response(self.objects[path])
        else:
            del self.objects[path]
        return Response()

    def _act(self, action: str, request: Json) -> Json:
        def key(item: Json) -> tuple[str, str]:
            return item["pk"]["S"], item["sk"]["S"]

        match action:
            case "GetItem":
                item = self.items.get(key(request["Key"]))
                return {"Item": item} if item else {}
            case "PutItem":
                self.items[key(request["Item"])] = request["Item"]
                return {}
            case "UpdateItem":
                return {"Attributes": {"stack_id": {"S": "bench"}, "logical_id": {"S": "Db"}}}
            case "Query":
                self.queries += 1
                found, self.overdue = self.overdue, []
                return {"Items": found}
            case "StartExecution":
                self.executions.append(request["input"].encode())
                return {"executionArn": request["stateMachineArn"], "startDate": 0}
            case "PutEvents":
                return {"FailedEntryCount": 0, "Entries": [{"EventId": "1"}]}
        raise NotImplementedError(action)

"""The CLI against a full table.

A copy of the backend's `signal` function gets a table of its own, through a proxy that counts its
requests. No sweep runs there. The table is filled with copies of the items of real operations.
"""

import hashlib
import json
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError

from harness import Json
from harness.backend import TEMPLATE, Backend, host_binaries, zip_bootstrap
from harness.cloud import Cloud
from harness.stacks import Stack
from harness.templates import read_template
from harness.waiting import wait_for
from support.cli import Cli, as_json
from support.direct import Direct
from support.handlers import Handler
from support.templates import get_att, ref, role_for, template

PER_STACK = 20
NEWEST = int(time.time()) - 60
# What release 0.1.0 did not write in a view's items.
NEWER_ATTRIBUTES = ("due_shard", "due_at", "logical_id")


@contextmanager
def counting(endpoint: str, actions: list[str]) -> Iterator[str]:
    """Yields the URL of a proxy to the emulator."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    class Requests(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            actions.append(self.headers["X-Amz-Target"].split(".")[1])
            body = self.rfile.read(int(self.headers["Content-Length"]))
            try:
                response = opener.open(urllib.request.Request(endpoint, body, dict(self.headers)))
            except HTTPError as error:
                response = error
            with response:
                reply = response.read()
            self.send_response(response.status)
            self.send_header("Content-Length", str(len(reply)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Requests) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def deploy_copy(backend: Backend, stack: Stack, proxy: str, folder: Path) -> None:
    cloud, key = backend.cloud, f"{stack.name}.zip"
    code = zip_bootstrap(host_binaries()["signal"], folder / "signal.zip")
    cloud.client("s3").put_object(Bucket=cloud.bucket, Key=key, Body=code.read_bytes())
    real = cloud.client("lambda").get_function_configuration(
        FunctionName=backend.function("signal")
    )
    own = {"LONGHAUL_TABLE": ref("Table"), "AWS_ENDPOINT_URL_DYNAMODB": proxy}
    function = {name: real[name] for name in ("Runtime", "Handler", "Timeout", "Architectures")} | {
        "Code": {"S3Bucket": cloud.bucket, "S3Key": key},
        "Role": get_att("Role", "Arn"),
        "Environment": {"Variables": real["Environment"]["Variables"] | own},
    }
    role, grant = role_for("lambda"), {"Effect": "Allow", "Action": "dynamodb:*", "Resource": "*"}
    policy = {"PolicyName": "table", "PolicyDocument": {"Statement": [grant]}}
    role["Properties"]["Policies"] = [policy]
    table = read_template(TEMPLATE)["Resources"]["Table"]
    outputs = {"ControlFunction": get_att("Signal", "Arn"), "Table": ref("Table")}
    definition = template(
        Table={"Type": table["Type"], "Properties": table["Properties"]},
        Signal={"Type": "AWS::Lambda::Function", "Properties": function},
        Role=role,
        outputs=outputs | {"Version": backend.outputs["Version"]},
    )
    stack.create(definition).expect("CREATE_COMPLETE")


class Original:
    """A real operation, with its items in the backend's table."""

    def __init__(self, backend: Backend, view: Json) -> None:
        self.view, id = view, view["OperationId"]
        keys = [
            (f"operation#{id}", "view"),
            (f"stack#{view['StackName']}", f"{view['StartedAt']}#{id}"),
            *[(view["StackId"], f"resource#{view['LogicalResourceId']}")] * (not view["EndedAt"]),
        ]
        get, table = backend.cloud.client("dynamodb").get_item, backend.outputs["Table"]

        def written() -> list[Json] | None:
            found = (
                get(TableName=table, Key={"pk": {"S": pk}, "sk": {"S": sk}}) for pk, sk in keys
            )
            items = [it.get("Item", {}) for it in found]
            return (
                items if all(items) and ("has_ended" in items[0]) == bool(view["EndedAt"]) else None
            )

        self.text = json.dumps(wait_for("its items", written))

    def copy(self, number: int, id: str | None = None) -> list[Json]:
        """A higher number started earlier."""
        view, id = self.view, id or id_of(number)
        at = int(datetime.fromisoformat(view["StartedAt"]).timestamp())
        started = f"{datetime.fromtimestamp(NEWEST - number, UTC):%Y-%m-%dT%H:%M:%SZ}"
        text = self.text
        for old, new in (
            (view["OperationId"], id),
            (f"id#{view['OperationId'][:6]}", f"id#{id[:6]}"),
            (view["StackName"], f"shop{number // PER_STACK}"),
            (view["LogicalResourceId"], f"Db{number % PER_STACK}"),
            (view["StartedAt"], started),
            (f'"N": "{at}000"', f'"N": "{NEWEST - number}000"'),
            (rf"arrived_at\":{at}", rf"arrived_at\":{NEWEST - number}"),
        ):
            text = text.replace(old, new)
        return json.loads(text)


def id_of(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()[:32]


def fill(cloud: Cloud, table: str, items: list[Json]) -> None:
    write = cloud.client("dynamodb").batch_write_item
    for first in range(0, len(items), 25):
        puts = [{"PutRequest": {"Item": item}} for item in items[first : first + 25]]
        assert not write(RequestItems={table: puts}).get("UnprocessedItems")


def test_a_full_table_takes_no_more_requests_than_a_small_one(
    cloud: Cloud,
    backend: Backend,
    direct: Direct,
    handler: Handler,
    stack: Stack,
    longhaul: Cli,
    tmp_path: Path,
) -> None:
    def original(resource: str, status: str, **properties: object) -> Original:
        direct.send("Create", handler.properties(**properties), resource=resource)
        wanted = ("list", direct.stack_id().split("/")[1], "--status", status)
        return Original(backend, wait_for(status, lambda: as_json(longhaul, *wanted))[0])

    succeeded = original("TheGoodOne", "succeeded")
    failed = original("TheBadOne", "failed", Fail="OnEvent")
    handler.hold("Create")
    running = original("TheSlowOne", "running", Longhaul={"Polling": {"Interval": "15m"}})
    longhaul("cancel", running.view["OperationId"], "--yes")

    def items(numbers: range) -> list[Json]:
        """One in eleven is running."""
        kinds = [running, failed, *[succeeded] * 9]
        return [item for number in numbers for item in kinds[number % 11].copy(number)]

    actions: list[str] = []
    with counting(cloud.endpoint, actions) as proxy:
        deploy_copy(backend, stack, proxy, tmp_path)
        table = stack.outputs["Table"]

        def ids(*arguments: str) -> list[str]:
            found = as_json(longhaul, *arguments, "--backend", stack.name)
            return [it["OperationId"] for it in (found if isinstance(found, list) else [found])]

        def costs(total: int) -> dict[str, int]:
            counts = {}
            for command, numbers in {
                "list": range(0, total, 11)[:50],
                "list --all": range(50),
                "list --status failed": range(1, total, 11)[:50],
                "list shop2": [44, 55],
                f"show {id_of(11)}": [11],
                f"show {id_of(11)[:6]}": [11],
                "show shop0/Db11": [11],
            }.items():
                actions.clear()
                assert ids(*command.split()) == [id_of(number) for number in numbers], command
                counts[command] = len(actions)
            return counts

        # The first command after an upgrade indexes what the first release archived.
        older = items(range(100))
        for item in (item for item in older if "view" in item):
            for name in NEWER_ATTRIBUTES:
                item.pop(name, None)
        fill(cloud, table, older)
        assert ids("list") == [id_of(number) for number in range(0, 100, 11)]

        small = costs(100)
        fill(cloud, table, items(range(100, 11_000)))
        assert costs(11_000) == small
        assert list(small.values()) == [4, 3, 3, 4, 2, 4, 4], small

        # A filter that no index serves reads on, past its first pages.
        rare = json.loads(json.dumps(running.copy(3300)).replace("Custom::Db", "Custom::Rare"))
        twin = id_of(11)[:6] + "0" * 26
        fill(cloud, table, rare + succeeded.copy(11_001, twin))
        assert ids("list", "--type", "Custom::Rare") == [id_of(3300)]
        assert ids("list", "--all", "--type", "Custom::Rare", "--limit", "1") == [id_of(3300)]

        ambiguous = longhaul("show", twin[:6], "--backend", stack.name)
        assert (ambiguous.returncode, ambiguous.stdout) == (1, "")
        assert twin in ambiguous.stderr
        assert id_of(11) in ambiguous.stderr
        assert ids("show", twin[:10]) == [twin]
    cloud.client("dynamodb").delete_table(TableName=table)

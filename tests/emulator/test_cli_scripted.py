"""`watch` and `resume` against a script of what CloudFormation says and the emulator does not:
a nested stack's ID while it works, stages within a status, and a deletion time in a rollback."""

import json
import threading
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

import pytest

from support.cli import next_steps

STILL_RUNNING = "It is still running. To keep waiting, run `longhaul resume shop`."
HANDLED = {"Type": "Custom::Db", "Properties": {"Longhaul": {"OnEvent": "f"}}}
NESTED = {"Type": "AWS::CloudFormation::Stack"}


def arn(name):
    return f"arn:aws:cloudformation:us-east-1:000000000000:stack/{name}/1"


def xml(value):
    if isinstance(value, list):
        return "".join(f"<member>{xml(item)}</member>" for item in value)
    if isinstance(value, dict):
        return "".join(f"<{k}>{xml(v)}</{k}>" for k, v in value.items() if v is not None)
    return escape(value)


class Script:
    """CloudFormation and a backend. The outermost stack is `shop`, and `Data` is nested in it."""

    def __init__(self):
        self.events = defaultdict(list)
        self.operations = []
        self.outputs = {"ControlFunction": "signal", "Version": "0.3.0"}
        self.resources = {}
        self.deletes = []
        self.on_look = {}
        self.on_delete = lambda: self.say("shop DELETE_COMPLETE")
        self.looks = 0
        self._time = datetime(2027, 1, 2, tzinfo=UTC)

    def _tick(self):
        self._time += timedelta(minutes=1)
        return f"{self._time:%Y-%m-%dT%H:%M:%SZ}"

    def say(self, *lines, stack="shop", **extra):
        """Each line is a resource, a status and maybe a reason."""
        for line in lines:
            resource, status, *reason = line.split(" ", 2)
            named = {stack: stack, "Data": "shop-Data"}.get(resource)
            at = self._tick()
            event = {
                "EventId": at,
                "Timestamp": at,
                "StackId": arn(stack),
                "StackName": stack,
                "LogicalResourceId": resource,
                "PhysicalResourceId": arn(named) if named else "db-1",
                "ResourceType": (NESTED if named else HANDLED)["Type"],
                "ResourceStatus": status,
                "ResourceStatusReason": "".join(reason),
            }
            self.events[arn(stack)].insert(0, event | extra)

    def operation(self, kind, status, stack="shop", resource="Db", **extra):
        at = self._tick()
        view = {
            "OperationId": f"{len(self.operations):032x}",
            "StackId": arn(stack),
            "StackName": stack,
            "LogicalResourceId": resource,
            "ResourceType": "Custom::Db",
            "RequestType": kind,
            "IsRollback": False,
            "Status": status,
            "Handlers": [],
            "StartedAt": at,
            "ConfiguredAt": at,
            "Deadline": at,
            "ElapsedSeconds": 0,
            "Polls": 0,
            "InBackground": False,
            "Timeline": [],
        }
        self.operations.insert(0, view | extra)
        return self.operations[0]

    def _stack(self, name):
        if name == "backend":
            outputs = [{"OutputKey": key, "OutputValue": it} for key, it in self.outputs.items()]
            return {"StackName": name, "Outputs": outputs}
        if name == arn("shop"):
            self.looks += 1
            self.on_look.get(self.looks, lambda: None)()
        own = [e for e in self.events[arn("shop")] if e["LogicalResourceId"] == "shop"]
        deleting = ("ROLLBACK_IN_PROGRESS", "DELETE_IN_PROGRESS")
        deleted = (e["Timestamp"] for e in own if e["ResourceStatus"] in deleting)
        return {
            "StackId": arn("shop"),
            "StackName": "shop",
            "StackStatus": own[0]["ResourceStatus"],
            "CreationTime": own[-1]["Timestamp"],
            "DeletionTime": next(deleted, None),
        }

    def _obey(self, command):
        match command:
            case {"Command": "Show", "OperationId": name}:
                return {"Operation": next(v for v in self.operations if v["OperationId"] == name)}
            case {"Command": "Search", "Filter": {"Stack": stack}}:
                found = [
                    v for v in self.operations if stack in (None, v["StackId"], v["StackName"])
                ]
            case {"Command": "Match", "Prefix": prefix}:
                found = [v for v in self.operations if v["OperationId"].startswith(prefix)]
            case {"Command": "Latest", "LogicalId": resource}:
                found = [v for v in self.operations if v["LogicalResourceId"] == resource][:1]
        return {"Found": {"Operations": found}}

    def respond(self, body):
        if body.startswith("{"):
            return json.dumps(self._obey(json.loads(body)))
        request = dict(parse_qsl(body))
        action, name = request["Action"], request.get("StackName")
        match action:
            case "DescribeStacks":
                result = {"Stacks": [self._stack(name)]}
            case "DescribeStackEvents":
                # Pages of two.
                events, first = self.events[name], int(request.get("NextToken", 0))
                more = str(first + 2) if first + 2 < len(events) else None
                result = {"StackEvents": events[first : first + 2], "NextToken": more}
            case "GetTemplate":
                result = {"TemplateBody": json.dumps({"Resources": self.resources[name]})}
            case "DeleteStack":
                self.deletes.append(name)
                token = request.get("ClientRequestToken")
                self.say("shop DELETE_IN_PROGRESS", ClientRequestToken=token)
                self.on_delete()
                result = {}
        return xml({f"{action}Response": {f"{action}Result": result}})


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def cli(script, longhaul):
    class Requests(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            reply = script.respond(body).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Requests) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
            "LONGHAUL_BACKEND": "backend",
        }
        yield lambda *arguments: longhaul(*arguments, env=env, timeout=60)
        server.shutdown()


def delete_gives_up(script):
    script.say(f"Db DELETE_FAILED {STILL_RUNNING}", "shop DELETE_FAILED")


def test_resume_of_an_empty_name_deletes_no_stack(script, cli):
    script.say("shop DELETE_IN_PROGRESS")
    delete_gives_up(script)
    assert (cli("resume", "").returncode, script.deletes) == (2, [])


def test_resume_asks_before_it_repeats_a_delete_that_may_have_retained(script, cli):
    script.say("shop DELETE_IN_PROGRESS", "Files DELETE_FAILED Not empty", "shop DELETE_FAILED")
    script.say("shop DELETE_IN_PROGRESS")
    delete_gives_up(script)
    done = cli("resume", "shop")
    assert (done.returncode, script.deletes) == (1, [])
    assert "--retain-nothing" in done.stdout
    assert cli("resume", "shop", "--retain-nothing").returncode == 0
    assert script.deletes == [arn("shop")]


def test_resume_repeats_its_own_deletes_after_the_rollback_of_a_create(script, cli):
    script.say("shop CREATE_IN_PROGRESS", "Db CREATE_FAILED No", "shop ROLLBACK_IN_PROGRESS")
    script.say(f"Db DELETE_FAILED {STILL_RUNNING}", "shop ROLLBACK_FAILED")

    def ends_at_the_third():
        delete_gives_up(script) if len(script.deletes) < 3 else script.say("shop DELETE_COMPLETE")

    script.on_delete = ends_at_the_third
    assert (cli("resume", "shop").returncode, script.deletes) == (0, [arn("shop")] * 3)


@pytest.mark.parametrize(("reason", "deletes"), [(STILL_RUNNING, 1), ("It is protected", 0)])
def test_resume_judges_a_nested_stack_by_its_own_events(script, cli, reason, deletes):
    script.say("shop DELETE_IN_PROGRESS")
    script.say("shop-Data DELETE_IN_PROGRESS", f"Db DELETE_FAILED {reason}", stack="shop-Data")
    script.say("Data DELETE_FAILED The embedded stack was not deleted", "shop DELETE_FAILED")
    assert (cli("resume", "shop").returncode, len(script.deletes)) == (1 - deletes, deletes)


@pytest.mark.parametrize("command", ["watch", "resume"])
def test_a_delete_that_the_cleanup_dropped_is_waited_for_and_decides(script, cli, command):
    script.say("shop UPDATE_IN_PROGRESS")
    old = script.operation("Delete", "RUNNING", PhysicalResourceId="db-1")
    script.say("shop UPDATE_COMPLETE")
    script.on_look[2] = lambda: old.update(Status="FAILED")
    done = cli(command, "shop")
    assert done.returncode == 1
    assert "but the Delete of Db in shop failed" in done.stdout

    script.operation("Delete", "SUCCEEDED", PhysicalResourceId="db-1")
    assert cli(command, "shop").returncode == 0


def test_watch_tells_why_a_create_was_rolled_back_and_a_delete_leaves_that_out(script, cli):
    script.say("shop CREATE_IN_PROGRESS")
    script.operation("Create", "FAILED", Reason="no disk")
    script.say("shop CREATE_IN_PROGRESS", DetailedStatus="CONFIGURATION_COMPLETE")
    script.say("shop ROLLBACK_IN_PROGRESS", "shop ROLLBACK_COMPLETE")
    assert "Db Create failed (no disk)" in cli("watch", "shop").stdout
    script.say("shop DELETE_IN_PROGRESS", "shop DELETE_COMPLETE")
    assert "no disk" not in cli("watch", "shop").stdout


def test_watch_follows_work_that_outlasts_a_nested_stack(script, cli):
    script.say("shop UPDATE_IN_PROGRESS")
    work = script.operation("Update", "RUNNING", stack="shop-Data", InBackground=True)
    script.say("Data UPDATE_COMPLETE", "shop UPDATE_COMPLETE")
    script.on_look[3] = lambda: work.update(Status="FAILED")
    done = cli("watch", "shop")
    assert "Data/Db Update running" in done.stdout
    assert done.returncode == 1


def test_until_configured_waits_for_the_handlers_of_a_nested_stack(script, cli):
    script.resources = {
        arn("shop"): {"Db": HANDLED, "Data": NESTED},
        arn("shop-Data"): {"Db": HANDLED},
    }
    script.say("shop CREATE_IN_PROGRESS")
    script.operation("Create", "RUNNING")

    def the_nested_stack_begins():
        script.say("Data CREATE_IN_PROGRESS")
        script.say("shop-Data CREATE_IN_PROGRESS", stack="shop-Data")

    script.on_look[3] = the_nested_stack_begins
    script.on_look[6] = lambda: script.operation("Create", "RUNNING", stack="shop-Data")
    done = cli("watch", "shop", "--until", "configured")
    assert done.returncode == 0
    assert "Data/Db Create running" in done.stdout


@pytest.mark.parametrize("command", ["list", "watch"])
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_handlers_id_cannot_steer_the_terminal(script, cli, command, options):
    script.say("shop CREATE_IN_PROGRESS")
    script.operation("Create", "SUCCEEDED", PhysicalResourceId="db\x9b2J\u202e")
    script.say("shop CREATE_COMPLETE")
    text = cli(command, arn("shop"), *options).stdout
    assert "2J" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("command", ["list", "show shop/Db", "watch shop", "groups", "doctor"])
def test_the_first_releases_backend_is_named_as_too_old(script, cli, command):
    script.say("shop UPDATE_IN_PROGRESS")
    del script.outputs["Version"]
    done = cli(*command.split())
    assert done.returncode == 1
    assert "is of release 0.1.0; upgrade it with `longhaul install`" in done.stderr


def test_retry_is_not_for_a_failure_that_comes_after_the_command(script, cli):
    script.say("shop CREATE_COMPLETE", "shop DELETE_IN_PROGRESS")
    script.on_look[1] = lambda: script.say("Db DELETE_FAILED no disk", "shop DELETE_FAILED")
    assert (cli("resume", "shop", "--retry").returncode, script.deletes) == (1, [])
    assert (cli("resume", "shop", "--retry").returncode, script.deletes) == (0, [arn("shop")])


def test_abort_deletes_a_stack_only_while_it_is_being_created(script, cli):
    script.say("shop CREATE_IN_PROGRESS")
    assert cli("abort", "shop", "--yes").returncode == 0
    assert cli("abort", "shop", "--yes").returncode == 1
    assert script.deletes == [arn("shop")]


@pytest.mark.parametrize(("elapsed", "first"), [(47 * 60, "cancel {}"), (48 * 60, "extend {} 15m")])
def test_show_offers_more_time_near_the_deadline(script, cli, elapsed, first):
    times = {"StartedAt": "2027-01-02T10:00:00Z", "Deadline": "2027-01-02T11:00:00Z"}
    view = script.operation("Create", "RUNNING", ElapsedSeconds=elapsed, **times)
    script.say("shop CREATE_IN_PROGRESS")
    assert next_steps(cli, "shop/Db")[0] == f"longhaul {first.format(view['OperationId'])}"

"""The wheel, as a new user meets it."""

import hashlib
import json

from harness.backend import EMULATOR_PARAMETERS, Backend, parameter_flags
from harness.stacks import Stack
from support import verify
from support.handlers import Handler, deploy_handlers
from support.templates import get_att, long_running, transformed


def test_every_file_has_its_checksum(dist):
    lines = (dist / "SHA256SUMS").read_text().splitlines()
    listed = {dist / name: digest for digest, name in map(str.split, lines)}
    files = {path for path in dist.rglob("*") if path.is_file()} - {dist / "SHA256SUMS"}
    assert listed == {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def test_the_wheel_alone_installs_a_backend_that_runs_a_long_resource(account, user):
    user("longhaul", "install", "--yes", *parameter_flags(EMULATOR_PARAMETERS))
    backend = Backend(account, "longhaul")
    assert user("longhaul", "--version").split() == ["longhaul", backend.outputs["Version"]]
    handler = Handler(backend, deploy_handlers(backend), "wheel")

    def expanded(size):
        db = handler.resource(**long_running(Size=size))
        source = transformed(Db=db, outputs={"Endpoint": get_att("Db", "Endpoint")})
        (user.home / "template.json").write_text(json.dumps(source))
        return json.loads(user("longhaul", "expand", "template.json", "--format=json"))

    handler.hold("Create")
    stack = Stack(account, "wheel-shop").create(expanded("small"))
    stack.wait_until("Db", "CREATE_COMPLETE")
    assert stack.status == "CREATE_IN_PROGRESS"
    handler.release()
    user("longhaul", "watch", stack.name)
    assert stack.expect("CREATE_COMPLETE").outputs == {"Endpoint": "small.example"}
    stack.update(expanded("large"))
    assert stack.expect("UPDATE_COMPLETE").outputs == {"Endpoint": "large.example"}
    stack.delete().expect("DELETE_COMPLETE")
    assert handler.history() == [("Create", None), ("Update", "db-1"), ("Delete", "db-1")]

    user("longhaul", "uninstall", "--yes")
    assert account.client("cloudformation").list_exports()["Exports"] == []


def test_the_wheel_alone_verifies_the_backend_that_it_installs(account, user):
    user("longhaul", "install", "--yes", *parameter_flags(EMULATOR_PARAMETERS))
    found = verify.by_check(user("longhaul", "verify", *verify.QUICKLY, "--report=report.json"))

    skipped = {check for check, it in found.items() if it["Status"] == "SKIPPED"}
    # A busy emulator may not ask for the group's two resources at once.
    assert skipped - {"slots"} == verify.NEVER_PASS_ON_THE_EMULATOR
    assert len(json.loads((user.home / "report.json").read_text())["Results"]) == len(found)
    stacks = account.client("cloudformation").describe_stacks()["Stacks"]
    assert [stack["StackName"] for stack in stacks] == ["longhaul"]


def test_the_wheel_alone_writes_a_project_and_tests_it(user):
    user("longhaul", "init")
    assert "0 errors, 0 warnings" in user("longhaul", "check", "template.yaml")
    assert "7 passed, 0 failed" in user("longhaul", "test", "template.yaml", "--yes")

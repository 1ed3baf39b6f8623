"""Runs of `longhaul verify` that do not reach their end. `tests/sandbox` has the one that does."""

import contextlib
import itertools
import json
import re
import secrets
import signal
import subprocess
from collections.abc import Iterator

from harness.cloud import Cloud
from harness.stacks import Stack
from harness.templates import CLI
from harness.waiting import wait_for
from support import verify
from support.cli import as_json, printed
from support.recorder import of_templates, recording
from support.templates import ssm_parameter, template


@contextlib.contextmanager
def in_mid_create(cloud: Cloud) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """A run, and its ID, whose Create has over five minutes to go."""
    command = [CLI, "verify", "--yes", "--json", "--only=create", "--service-timeout=5m"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=cloud.env, text=True, **pipes) as process:
        try:
            run = verify.run_id(process.stderr.readline())
            show = [CLI, "show", f"longhaul-verify-{run}-create/Db"]
            wait_for(
                "the Create",
                lambda: subprocess.run(show, env=cloud.env, capture_output=True).returncode == 0,
                seconds=600,
            )
            yield process, run
        finally:
            process.kill()


def left_by_a_run(cloud: Cloud, backend: str, *parts: str) -> tuple[str, list[Stack]]:
    run = secrets.token_hex(4)
    tags = {"longhaul-verify": run, "longhaul-verify-backend": backend}
    options = {"Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}
    stacks = [Stack(cloud, f"longhaul-verify-{run}-{part}") for part in parts]
    for stack in stacks:
        stack.create(template(Value=ssm_parameter("x")), options).expect("CREATE_COMPLETE")
    return run, stacks


def test_ctrl_c_and_clean_each_remove_one_run_and_nothing_else(cloud, longhaul):
    with in_mid_create(cloud) as (process, killed):
        process.kill()
    lookalike = Stack(cloud, f"longhaul-verify-{killed}-hold")
    lookalike.create(template(Value=ssm_parameter("x"))).expect("CREATE_COMPLETE")

    # A run this recent may still be going, so it is only named.
    unnamed = longhaul("verify", "--clean", "--json", "--yes")
    assert unnamed.returncode == 0, unnamed.stderr
    assert verify.stacks_of(cloud, killed).keys() == {"tools", "create", "hold"}

    with in_mid_create(cloud) as (process, other):
        assert longhaul("verify", "--clean", killed, stdin=subprocess.DEVNULL).returncode == 2
        cleaned = longhaul("verify", "--clean", killed, "--yes")
        assert cleaned.returncode == 0, cleaned.stdout + cleaned.stderr
        assert verify.stacks_of(cloud, killed) == {"hold": "CREATE_COMPLETE"}
        assert verify.stacks_of(cloud, other).keys() == {"tools", "create"}

        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=600)
    found = verify.by_check(stdout)
    assert process.returncode == 3, stderr
    assert (found["create"]["Status"], found["cleanup"]["Status"]) == ("SKIPPED", "OK"), stderr
    assert "must end first" in stderr
    assert verify.stacks_of(cloud, other) == {}
    lookalike.delete()


def test_the_cleanup_reports_and_dismisses_only_the_runs_own_leftovers(
    cloud, backend, handler, name, longhaul
):
    run, (own,) = left_by_a_run(cloud, backend.name, "alias")
    lookalike = Stack(cloud, f"longhaul-verify-{run}-hold")
    lookalike.create(template(Value=ssm_parameter("x"))).expect("CREATE_COMPLETE")

    @handler.on_event
    def refuses_deletes(event):
        if event["RequestType"] == "Delete":
            raise RuntimeError("deletion protection is on")
        return {"PhysicalResourceId": "db-1"}

    def leftovers():
        return {it["StackName"] for it in as_json(longhaul, "leftovers") if run in it["StackName"]}

    # These stacks' names do not lead the handler to this test's script.
    db = handler.resource(RootStack=f"{name}-verify")
    for stack in (own, lookalike):
        stack.update(template(Db=db)).expect("UPDATE_COMPLETE").delete().expect("DELETE_FAILED")
        cloud.client("cloudformation").delete_stack(StackName=stack.id, RetainResources=["Db"])
        wait_for("its deletion", lambda stack=stack: stack.status == "DELETE_COMPLETE")
    wait_for("the leftovers", lambda: leftovers() == {own.name, lookalike.name})

    done = longhaul("verify", "--clean", run, "--yes")
    assert f"dismissed a leftover of {own.name}/Db: Its Delete failed." in done.stdout
    assert done.returncode == 0
    assert leftovers() == {lookalike.name}

    (left,) = as_json(longhaul, "leftovers", lookalike.name)
    printed(longhaul("leftovers", "--dismiss", left["LeftoverId"]))


def test_tools_that_roll_back_give_their_reason_and_leave_no_stack(cloud, handler, longhaul):
    def with_a_resource_that_fails(tools, _):
        tools["Resources"]["Planted"] = handler.resource(Fail="OnEvent")
        return tools

    with recording(cloud, of_templates(with_a_resource_that_fails)) as (url, _):
        done = longhaul("verify", *verify.QUICKLY, "--only=create", "--endpoint-url", url)
    found = verify.by_check(done.stdout)
    statuses = [found[check]["Status"] for check in ("tools", "create")]
    assert (statuses, done.returncode) == (["ERROR", "SKIPPED"], 1), done.stdout
    assert re.search("Planted: .*the job could not start", found["tools"]["Detail"])
    assert "must end first" not in done.stderr
    assert verify.stacks_of(cloud, verify.run_id(done.stderr)) == {}


def test_the_cleanup_keeps_within_the_accounts_concurrency(cloud, backend, longhaul):
    run, (first, second) = left_by_a_run(cloud, backend.name, "alias", "chain")

    def room_for_one_stack(reply: bytes) -> bytes:
        return re.sub(rb'(ConcurrentExecutions": ?)\d+', rb"\g<1>3", reply)

    with recording(cloud, rewrite_reply=room_for_one_stack) as (url, calls):
        done = longhaul("verify", "--clean", run, "--yes", "--endpoint-url", url)
    assert done.returncode == 0, done.stdout + done.stderr
    about = [stack for call in calls for stack in (first, second) if stack.id in call]
    assert [stack for stack, _ in itertools.groupby(about)] == [first, second]
    assert verify.stacks_of(cloud, run) == {}


def test_a_listing_of_executions_that_lags_fails_no_check(cloud, longhaul):
    # The first listing has no execution, and the second shows it as still running.
    lags = [(rb"(?s)\[.*\]", b"[]"), (b"SUCCEEDED", b"RUNNING")]

    def lagging(reply: bytes) -> bytes:
        return re.sub(*lags.pop(0), reply) if b'"executions"' in reply and lags else reply

    with recording(cloud, rewrite_reply=lagging) as (url, _):
        done = longhaul("verify", *verify.QUICKLY, "--only=job", "--endpoint-url", url)
    assert verify.by_check(done.stdout)["job"]["Status"] == "OK", done.stdout
    assert lags == []


def test_a_cleanup_that_may_not_delete_has_an_unknown_outcome(cloud, backend, longhaul):
    run, (stack,) = left_by_a_run(cloud, backend.name, "alias")
    policy = verify.policy_in_the_manual()
    policy["Statement"][1]["Action"].remove("cloudformation:DeleteStack")
    done = longhaul("verify", "--clean", run, "--yes", env=verify.with_only(cloud, policy))
    assert "cloudformation:DeleteStack" in done.stdout
    assert done.returncode == 3
    stack.delete()


def test_the_run_of_another_backend_is_not_said_to_be_gone(cloud, longhaul):
    run, (stack,) = left_by_a_run(cloud, "other", "alias")
    done = longhaul("verify", "--clean", run, "--yes")
    assert "--backend other" in done.stdout
    assert done.returncode == 1
    assert verify.stacks_of(cloud, run) == {"alias": "CREATE_COMPLETE"}
    stack.delete()


def test_a_denial_names_the_permission_and_its_report_names_nobody(cloud, longhaul, tmp_path):
    policy = verify.policy_in_the_manual()
    policy["Statement"][1]["Action"].remove("cloudformation:CreateStack")
    report = tmp_path / "report.json"
    env = verify.with_only(cloud, policy)
    role, boundary = (f"arn:aws:iam::000000000000:{it}" for it in ("role/cfn", "policy/limit"))
    options = ("--role-arn", role, "--permissions-boundary", boundary, "--report", report)
    with recording(cloud) as (url, calls):
        done = longhaul("verify", *verify.QUICKLY, *options, "--endpoint-url", url, env=env)

    # The emulator ignores both, so only the request can show them.
    (create,) = [json.loads(call)["body"] for call in calls if '"CreateStack"' in call]
    assert (create["RoleARN"], boundary in create["TemplateBody"]) == (role, True)

    found = verify.by_check(done.stdout)
    assert done.returncode == 3
    assert (found["tools"]["Status"], found["create"]["Status"]) == ("ERROR", "SKIPPED")
    identifier = re.compile(r"arn:|\d{12}|://")
    assert identifier.search(found["tools"]["Detail"])
    assert not identifier.search(report.read_text())
    reported = verify.by_check(json.dumps(json.loads(report.read_text())["Results"]))
    assert "cloudformation:CreateStack" in reported["tools"]["Detail"]

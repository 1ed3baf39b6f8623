"""The operating commands, each against real stacks."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from harness.templates import CLI
from harness.waiting import wait_for
from support.cli import printed
from support.templates import get_att, template

SECRET = "hunter2-4f1c"
UNKNOWN_ID = "0" * 32


def one_resource(handler, **properties):
    return template(Db=handler.resource(**properties), outputs={"Host": get_att("Db", "Endpoint")})


@pytest.fixture
def running(stack, handler, longhaul):
    """The ID of a Create that has polled once, and will not poll again by itself."""
    handler.hold("Create")
    polling = {"NoWait": 1, "Interval": "15m"}
    settings = {"Polling": polling, "Timeouts": {"Create": "50m"}}
    stack.create(one_resource(handler, Size="s", Password=SECRET, Longhaul=settings))
    id = handler.wait_for_call().longhaul["OperationId"]
    wait_for("progress", lambda: json.loads(printed(longhaul("show", id, "--json")))["Progress"])
    yield id
    longhaul("cancel", id, "--yes")


def test_list_shows_running_operations_and_with_all_those_that_ended(running, stack, longhaul):
    head, row = printed(longhaul("list", stack.name)).splitlines()
    assert head.split()[:3] == ["OPERATION", "STACK", "RESOURCE"]
    assert row.split()[:5] == [running, stack.name, "Db", "Create", "running"]
    assert row.endswith("held by the test")
    assert running in printed(longhaul("list", "--limit", "500"))

    printed(longhaul("signal", running, "--success", "--data", '{"Endpoint": "e"}', "--yes"))
    stack.expect("CREATE_COMPLETE")
    assert json.loads(printed(longhaul("list", stack.name, "--json"))) == []
    [ended] = json.loads(printed(longhaul("list", stack.id, "--all", "--json")))
    assert (ended["OperationId"], ended["Status"]) == (running, "SUCCEEDED")


def test_show_gives_progress_deadline_and_logs_but_no_secret(running, handler, longhaul):
    text = printed(longhaul("show", running))
    as_json = printed(longhaul("show", running, "--json"))
    view = json.loads(as_json)
    assert "held by the test" in text
    assert f"{view['Deadline']} (in " in text
    assert f"/aws/lambda/{handler.arns['IsComplete'].split(':')[-1]}" in text
    assert view["Timeline"][0]["Text"] in text
    assert SECRET not in text + as_json


def test_show_gives_the_place_in_the_queue(direct, handler, name, longhaul):
    handler.hold("Create")
    properties = handler.properties(Longhaul={"Throttle": {"Group": name, "Concurrency": 1}})
    direct.send("Create", properties, resource="First")
    handler.wait_for_call()
    second = direct.send("Create", properties, resource="Second")

    def queued():
        views = json.loads(printed(longhaul("list", direct.stack_id(), "--json")))
        return [view["OperationId"] for view in views if view["Status"] == "QUEUED"]

    [id] = wait_for("the second to queue", queued)
    assert f"{name} (number 1 in the queue)" in printed(longhaul("show", id))
    handler.release()
    assert second.answer()["Status"] == "SUCCESS"


def test_wake_polls_now(running, stack, handler, longhaul):
    handler.release()
    assert "Woke the Create of Db" in printed(longhaul("wake", running))
    assert stack.expect("CREATE_COMPLETE", seconds=120).outputs == {"Host": "s.example"}


def test_cancel_fails_the_operation_and_its_stack(running, stack, longhaul):
    unasked = longhaul("cancel", running, stdin=subprocess.DEVNULL)
    assert unasked.returncode == 2
    assert "--yes" in unasked.stderr
    assert stack.status == "CREATE_IN_PROGRESS"

    assert json.loads(printed(longhaul("cancel", running, "--yes", "--json")))["Status"] == "FAILED"
    stack.expect("ROLLBACK_COMPLETE", seconds=120)
    assert "cancel" in stack.failures.lower()
    again = longhaul("cancel", running, "--yes")
    assert again.returncode == 1
    assert "ended" in again.stderr


@pytest.mark.parametrize(("typed", "code", "status"), [("", 1, "RUNNING"), ("y", 0, "FAILED")])
def test_cancel_asks_on_a_terminal(running, stack, longhaul, typed, code, status):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, f"{typed}\n".encode())
        asked = longhaul("cancel", running, stdin=terminal)
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert f"Cancel the Create of Db in {stack.name}?" in asked.stderr
    assert asked.returncode == code
    assert json.loads(printed(longhaul("show", running, "--json")))["Status"] == status


def test_signal_ends_an_operation_with_the_data_given(running, stack, longhaul):
    data = json.dumps({"Endpoint": SECRET})
    done = longhaul("signal", running, "--success", "--data", "@-", "--yes", input=data)
    assert SECRET not in printed(done) + done.stderr
    assert stack.expect("CREATE_COMPLETE", seconds=120).outputs == {"Host": SECRET}


def test_signal_refuses_a_success_without_an_attribute_that_is_read(running, stack, longhaul):
    done = longhaul("signal", running, "--success", "--data", '{"Port": 1}', "--yes")
    assert (done.returncode, done.stdout) == (1, "")
    assert "reads Endpoint," in done.stderr
    assert json.loads(printed(longhaul("show", running, "--json")))["Status"] == "RUNNING"

    forced = printed(longhaul("signal", running, "--success", "--force", "--yes", "--json"))
    assert json.loads(forced)["Status"] == "SUCCEEDED"


def test_signal_fails_an_operation_with_the_reason_given(running, stack, longhaul):
    printed(longhaul("signal", running, "--failure", "the disk is full", "--yes"))
    stack.expect("ROLLBACK_COMPLETE", seconds=120)
    assert "the disk is full" in stack.failures


def test_doctor_passes_a_sound_backend_and_a_tagged_handler(backend, handler, longhaul):
    findings = json.loads(printed(longhaul("doctor", handler.arns["OnEvent"], "--json")))
    health = {finding["Check"]: finding["Status"] for finding in findings}
    assert {"backend", "commands", "concurrency", handler.arns["OnEvent"]} <= health.keys()
    assert health["commands"] == health[handler.arns["OnEvent"]] == "OK"
    assert health[backend.function("job")] == "OK"


def test_doctor_gives_the_command_that_tags_a_handler(backend, handler, name, longhaul):
    untagged = handler.arns["Untagged"]
    done = longhaul("doctor", untagged, f"{name}-absent")
    assert done.returncode == 1
    assert f"tag-resource --resource {untagged} --tags longhaul={backend.name}" in done.stdout
    assert f"{name}-absent: it does not exist" in done.stdout


def test_doctor_checks_a_state_machines_tag(backend, longhaul):
    done = longhaul("doctor", backend.outputs["StateMachine"])
    assert done.returncode == 1
    assert f"--tags key=longhaul,value={backend.name}" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "fix"),
    [
        (["show", "Db"], 2, "longhaul list"),
        (["show", UNKNOWN_ID], 1, "--backend"),
        (["logs", "abcde"], 2, "six or more digits"),
        (["list", "--since", "yesterday"], 2, "give a time like"),
        (["list", "--type", "Db"], 2, "Custom::Db"),
        (["signal", UNKNOWN_ID], 2, "--success"),
        (["signal", UNKNOWN_ID, "--success", "--data", "[]"], 2, "write it like"),
        (["list", "--backend", "no-such-backend"], 3, "--backend"),
        (["watch", "no-such-stack"], 3, "--region"),
        (["watch", ""], 2, "give its name"),
        (["list", "--backend", ""], 2, "give its name"),
    ],
)
def test_a_mistake_gets_its_fix_and_its_exit_code(longhaul, arguments, code, fix):
    done = longhaul(*arguments)
    assert (done.returncode, done.stdout) == (code, "")
    assert fix in done.stderr


@pytest.mark.parametrize("rest", ["AAAA\n-----END CERTIFICATE-----\n", "AAAA"])
def test_a_damaged_certificate_bundle_is_named(cloud, longhaul, tmp_path, rest):
    bundle = tmp_path / "bundle.pem"
    bundle.write_text(f"-----BEGIN CERTIFICATE-----\n{rest}")
    done = longhaul("list", env=cloud.env | {"AWS_CA_BUNDLE": str(bundle)})
    assert done.returncode == 2
    assert "AWS_CA_BUNDLE" in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
def test_output_that_cannot_be_saved_is_an_error(name, longhaul):
    with Path("/dev/full").open("w") as full:
        assert longhaul("list", name, "--json", capture_output=False, stdout=full).returncode == 3


@pytest.fixture
def without(cloud):
    """The tools' environment, less some variables."""
    if not cloud.emulated:
        pytest.skip("it would find the caller's own profile")
    return lambda *names: {key: value for key, value in cloud.env.items() if key not in names}


def test_a_missing_region_or_key_gets_its_fix(longhaul, without):
    no_region = longhaul("list", env=without("AWS_REGION", "AWS_DEFAULT_REGION"))
    assert no_region.returncode == 2
    assert "--region" in no_region.stderr
    no_keys = longhaul("list", env=without("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))
    assert no_keys.returncode == 3
    assert "aws sso login" in no_keys.stderr


def test_a_profile_gives_the_region_and_the_keys(cloud, name, longhaul, without, tmp_path):
    config = tmp_path / "config"
    config.write_text(
        f"[profile ops]\nregion = {cloud.region}\n"
        "aws_access_key_id = test\naws_secret_access_key = test\n"
        f"[profile keyless]\nregion = {cloud.region}\n"
    )
    env = without("AWS_REGION", "AWS_DEFAULT_REGION") | {"AWS_CONFIG_FILE": str(config)}
    assert printed(longhaul("--profile", "ops", "list", name, "--json", env=env)) == "[]\n"
    # The keys in the environment must not stand in for those of the profile that was asked for.
    assert longhaul("list", name, "--profile", "keyless", env=env).returncode == 3


def test_completions_work_in_bash():
    script = 'source <("$0" completions bash); COMP_WORDS=(longhaul wa); COMP_CWORD=1;'
    script += ' _longhaul longhaul wa longhaul; echo "${COMPREPLY[@]}"'
    done = subprocess.run(["bash", "-c", script, CLI], capture_output=True, text=True)
    assert sorted(printed(done).split()) == ["wake", "watch"]

"""`watch` and `resume`, which run for as long as a stack does."""

import contextlib
import json
import os
import pty
import subprocess
import termios
import threading

import pytest

from harness.templates import CLI
from harness.waiting import wait_for
from support import SERVICE_TIMEOUT
from support.templates import template


class Following:
    """A command that runs while the test goes on."""

    def __init__(self, arguments, env, terminal):
        self.text = ""
        ours, theirs = pty.openpty() if terminal else os.pipe()
        if terminal:
            termios.tcsetwinsize(theirs, (24, 120))
        env = env | {"TERM": "xterm"}
        self.process = subprocess.Popen([CLI, *arguments], env=env, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self._reader = threading.Thread(target=self._read, args=[ours], daemon=True)
        self._reader.start()

    def _read(self, source):
        # A terminal whose other end has closed gives an error, where a pipe gives nothing.
        with contextlib.suppress(OSError):
            while chunk := os.read(source, 65536):
                self.text += chunk.decode(errors="replace")
        os.close(source)

    def wait_for(self, words, times=1):
        def over():
            return self.text.count(words) >= times or not self._reader.is_alive()

        wait_for(repr(words), over, 300)
        assert self.text.count(words) >= times, self.text

    def exit_code(self):
        code = self.process.wait(300)
        self._reader.join()
        return code


@pytest.fixture
def follow(cloud):
    started = []

    def start(*arguments, terminal=False):
        started.append(Following(arguments, cloud.env, terminal))
        return started[-1]

    yield start
    for following in started:
        following.process.kill()
        following.process.wait()


def database(handler, **properties):
    return template(Db=handler.resource(**properties))


def test_watch_prints_plain_lines_in_a_pipe_and_exits_0_on_success(stack, handler, follow):
    handler.hold("Create")
    stack.create(database(handler))
    watch = follow("watch", stack.name)
    watch.wait_for("Db Create running (held by the test)")
    handler.release()
    assert watch.exit_code() == 0
    assert "Db Create succeeded (db-1)" in watch.text
    assert watch.text.endswith(f"{stack.name} is CREATE_COMPLETE.\n")
    assert watch.text.count("held by the test") == 1
    assert "\x1b" not in watch.text


def test_watch_gives_the_command_that_saves_work_near_its_deadline(
    stack, handler, follow, longhaul
):
    handler.hold("Create")
    stack.create(database(handler, Longhaul={"Timeouts": {"Create": "60s"}}))
    watch = follow("watch", stack.name)
    watch.wait_for("To give it more time: longhaul extend")
    assert longhaul(*watch.text.split("more time: longhaul ")[1].split()[:3]).returncode == 0
    handler.release()
    assert watch.exit_code() == 0
    assert "/2m " in watch.text


def test_watch_stops_when_its_reader_has_gone(stack, handler, longhaul):
    handler.hold("Create")
    stack.create(database(handler))
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        done = longhaul("watch", stack.name, capture_output=False, stdout=pipe, timeout=120)
    assert done.returncode == 3


def test_watch_draws_a_bar_on_a_terminal(stack, handler, follow):
    handler.hold("Create")
    stack.create(database(handler))
    watch = follow("watch", stack.name, terminal=True)
    watch.wait_for("running (held by the test)", times=3)
    assert "\x1b[2K" in watch.text, "the bar is not redrawn in place"
    handler.release()
    assert watch.exit_code() == 0


def test_watch_follows_a_failure_through_its_rollback_and_exits_1(stack, handler, follow):
    stack.create(database(handler, Size="s")).expect("CREATE_COMPLETE")
    handler.hold("Update")
    stack.update(database(handler, Size="l", Fail="IsComplete"))
    handler.wait_for_call(type="Update")
    watch = follow("watch", stack.name, "--json")
    watch.wait_for("held by the test")
    handler.release()
    assert watch.exit_code() == 1

    *lines, last = map(json.loads, watch.text.splitlines())
    views = [line["Operation"] for line in lines if "Operation" in line]
    ends = [v for v in views if v["EndedAt"] and v["RequestType"] == "Update"]
    assert [(v["IsRollback"], v["Status"]) for v in ends] == [
        (False, "FAILED"),
        (True, "SUCCEEDED"),
    ]
    assert "the job broke" in ends[0]["Reason"]
    assert lines[-1]["Stack"]["Status"] == "UPDATE_ROLLBACK_COMPLETE"
    assert last["Outcome"]["Status"] == "FAILED"


def test_watch_until_configured_returns_after_the_last_on_event(stack, handler, follow):
    @handler.is_complete
    def only_the_first_ends(event):
        import time

        time.sleep(4)
        return {"IsComplete": event["LogicalResourceId"] == "Db"}

    schema = handler.resource(Longhaul={"Timeouts": {"Create": "3m"}}) | {"DependsOn": "Db"}
    stack.create(template(Db=handler.resource(), Schema=schema))
    watch = follow("watch", stack.name, "--until", "configured")
    assert watch.exit_code() == 0, watch.text
    assert [call.event["LogicalResourceId"] for call in handler.calls()] == ["Db", "Schema"]
    assert stack.status == "CREATE_IN_PROGRESS"

    handler.is_complete(ends_at_once)
    stack.expect("CREATE_COMPLETE")


def ends_at_once(event):
    return {"IsComplete": True}


def test_resume_retries_a_rollback_until_it_ends(stack, handler, follow):
    stack.create(database(handler, Size="s", ServiceTimeout=SERVICE_TIMEOUT))
    stack.expect("CREATE_COMPLETE")
    handler.hold("Rollback")
    stack.update(database(handler, Size="l", Fail="IsComplete", ServiceTimeout=SERVICE_TIMEOUT))
    stack.expect("UPDATE_ROLLBACK_FAILED")
    assert f"longhaul resume {stack.name}" in stack.failures

    resume = follow("resume", stack.name)
    resume.wait_for("CloudFormation waits for it again", times=2)
    handler.release()
    assert resume.exit_code() == 0, resume.text
    assert stack.status == "UPDATE_ROLLBACK_COMPLETE"
    assert [call.properties["Size"] for call in handler.calls(type="Update")] == ["l", "s"]


def test_resume_retries_a_delete_until_it_ends(stack, handler, follow):
    stack.create(database(handler, ServiceTimeout=SERVICE_TIMEOUT)).expect("CREATE_COMPLETE")
    handler.hold("Delete")
    stack.delete()
    resume = follow("resume", stack.name)
    resume.wait_for("CloudFormation waits for it again")
    handler.release()
    assert resume.exit_code() == 0, resume.text
    assert stack.status == "DELETE_COMPLETE"
    assert len(handler.calls(type="Delete")) == 1


def test_resume_does_not_retry_a_real_failure(stack, handler, longhaul):
    stack.create(database(handler)).expect("CREATE_COMPLETE")

    @handler.on_event
    def refuses(event):
        raise RuntimeError("deletion protection is on")

    stack.delete().expect("DELETE_FAILED")
    done = longhaul("resume", stack.name)
    assert done.returncode == 1
    assert "deletion protection is on" in done.stdout.splitlines()[-1]
    assert len(handler.calls(type="Delete")) == 1
    handler.on_event(ends_at_once)


def test_watch_reports_a_nested_stacks_operations(cloud, stack, handler, longhaul):
    s3, key = cloud.client("s3"), f"{stack.name}.json"
    s3.put_object(Bucket=cloud.bucket, Key=key, Body=json.dumps(database(handler)))
    location = {"TemplateURL": f"{s3.meta.endpoint_url}/{cloud.bucket}/{key}"}
    stack.create(template(Data={"Type": "AWS::CloudFormation::Stack", "Properties": location}))
    done = longhaul("watch", stack.name)
    assert done.returncode == 0
    assert "Data/Db Create succeeded (db-1)" in done.stdout

"""From each release, built from its own commit and installed as its users did, to this source."""

import io
import json
import os
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import FUNCTIONS, ROOT, STATE
from harness.backend import EMULATOR_PARAMETERS, Backend, parameter_flags, zip_bootstrap
from harness.stacks import Stack
from harness.templates import CLI
from harness.waiting import wait_for
from support.bundles import ARCHITECTURE
from support.jobs import QUEUE, WAIT_FOR_A_FILE, arn
from support.observe import log_lines
from support.templates import get_att, long_running, ref, role_for, transformed
from support.upgrade import upgrade_in_mid_operation

COMMITS = {"0.1.0": "45a2f7e", "0.2.0": "a4c2e8a"}

WRITE_BUNDLE = """
import pathlib, sys
from release import bundle
folder, architecture, *zips = sys.argv[1:]
bundle.write(pathlib.Path(folder), {architecture: {z.stem: z for z in map(pathlib.Path, zips)}})
"""


class Release:
    """Its source, and its binaries, which `$RELEASED_BINARIES/<commit>` may hold already."""

    def __init__(self, version, account, folder):
        self.version, self.account, self.source = version, account, folder
        commit = COMMITS[version]
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
        if archive.returncode != 0:
            pytest.fail(f"commit {commit} is missing: run `git fetch --unshallow`")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
            source.extractall(folder, filter="data")
        if prebuilt := os.environ.get("RELEASED_BINARIES"):
            built = Path(prebuilt, commit).resolve()
        else:
            target = STATE / "released-target" / commit
            build = ["cargo", "build", "--locked", "--workspace", "--bins", "--target-dir", target]
            subprocess.run(build, cwd=folder, check=True)
            built = target / "debug"
        self.cli = built / "longhaul"
        self.functions = {name: built / name for name in FUNCTIONS}

    def deploy_with_sam(self, **parameters):
        template = self.source / "infra/template.yaml"
        return Backend(self.account, "longhaul").deploy(self.functions, template, **parameters)

    def install(self, **parameters):
        """Its own scripts write the folder that its wheel held, and its own CLI installs that."""
        folder = self.source / "backend"
        zips = [zip_bootstrap(path, self.source / f"{n}.zip") for n, path in self.functions.items()]
        write = [sys.executable, "-c", WRITE_BUNDLE, folder, ARCHITECTURE, *zips]
        subprocess.run(write, cwd=self.source / "scripts", check=True)
        flags = parameter_flags(EMULATOR_PARAMETERS | parameters)
        self.account.run([self.cli, "install", "--yes", "--from", folder, *flags])
        return Backend(self.account, "longhaul")

    def expand(self, template):
        path = self.source / "user.json"
        path.write_text(json.dumps(template))
        return json.loads(self.account.run([self.cli, "expand", path, "--format=json"]))


def upgrade(release, backend, bundle):
    """Upgrades the backend during a handler's Create."""
    install = [CLI, "install", "--yes", "--from", bundle]
    printed = upgrade_in_mid_operation(backend, lambda: backend.cloud.run(install), release.expand)
    assert f"upgrade {release.version} to " in printed
    assert backend.cloud.run([CLI, "--version"]).split()[1] == backend.stack.outputs["Version"]


def job(**properties):
    token = {"Fn::ImportValue": "longhaul-ServiceToken"}
    return {"Type": "Custom::Job", "Properties": {"ServiceToken": token, **properties}}


def roles(stack):
    listed = stack.cloud.client("iam").list_roles()["Roles"]
    return {role["RoleName"] for role in listed if role["RoleName"].startswith(f"{stack.name}-")}


@contextmanager
def running_job(release, done):
    """A Glue script runs until the file `done` exists. Glue has no token, so a repeated Start would
    show. The job's Delete sends the run's ID to a queue."""
    cloud = release.account
    sqs, glue = cloud.client("sqs"), cloud.client("glue")
    receipts = sqs.create_queue(QueueName="receipts")["QueueUrl"]
    cloud.client("s3").put_object(Bucket=cloud.bucket, Key="etl.py", Body=WAIT_FOR_A_FILE)

    def definition(day):
        command = {"Name": "pythonshell", "ScriptLocation": f"s3://{cloud.bucket}/etl.py"}
        etl = {"Name": "etl", "Role": get_att("EtlRole", "Arn"), "Command": command}
        send = {"Parameters": {"QueueUrl": receipts}, "With": {"MessageBody": "Id"}}
        settings = {
            "Job": {
                "Recipe": "glue:StartJobRun",
                "Delete": {"Call": "sqs:SendMessage", **send},
                "Actions": ["sqs:SendMessage"],
            },
            "Allow": [arn("glue", "job/${Etl}"), arn("sqs", "receipts")],
        }
        arguments = {"--until": str(done), "--day": day}
        return transformed(
            Job=job(**long_running(settings, JobName=ref("Etl"), Arguments=arguments)),
            Etl={"Type": "AWS::Glue::Job", "Properties": etl},
            EtlRole=role_for("glue"),
            outputs={"Ref": ref("Job"), "RunId": get_att("Job", "JobRunId")},
        )

    def runs():
        return {
            run["Id"]: run["JobRunState"] for run in glue.get_job_runs(JobName="etl")["JobRuns"]
        }

    def deleted():
        received = sqs.receive_message(QueueUrl=receipts, MaxNumberOfMessages=10)
        for message in received.get("Messages", []):
            sqs.delete_message(QueueUrl=receipts, ReceiptHandle=message["ReceiptHandle"])
        return [message["Body"] for message in received.get("Messages", [])]

    stack = Stack(cloud, "running").create(release.expand(definition("1")))
    stack.wait_until("Job", "CREATE_COMPLETE")
    [first] = runs()
    yield
    assert (stack.status, runs()) == ("CREATE_IN_PROGRESS", {first: "RUNNING"})
    done.touch()
    outputs = stack.expect("CREATE_COMPLETE").outputs
    assert outputs == {"Ref": first, "RunId": first}

    # The recipe has gained rights, so the new expansion replaces the role.
    roles_before = roles(stack)
    assert stack.update(definition("1")).expect("UPDATE_COMPLETE").outputs == outputs
    assert roles(stack) != roles_before
    assert (runs(), deleted(), stack.failures) == ({first: "SUCCEEDED"}, [], "")

    second = stack.update(definition("2")).expect("UPDATE_COMPLETE").outputs["RunId"]
    assert (list(runs().values()), deleted(), stack.failures) == (["SUCCEEDED"] * 2, [first], "")
    stack.delete().expect("DELETE_COMPLETE")
    assert (deleted(), roles(stack)) == ([second], set())


@contextmanager
def finished_jobs(release, backend):
    """Two jobs have made a queue each. One is deleted as the release left it, with its old role."""
    cloud = release.account

    def definition(name, **settings):
        settings |= {"Job": QUEUE, "Allow": [arn("sqs", name)]}
        outputs = {"Url": ref("Job"), "Arn": get_att("Job", "Arn")}
        return transformed(Job=job(Longhaul=settings, QueueName=name), outputs=outputs)

    def queues():
        listed = cloud.client("sqs").list_queues(QueueNamePrefix="made-")
        return sorted(url.rsplit("/", 1)[1] for url in listed.get("QueueUrls", []))

    def logged(call):
        return sum(f'"Call": "{call}"' in line for line in log_lines(backend))

    changed = Stack(cloud, "changed").create(release.expand(definition("made-a")))
    untouched = Stack(cloud, "untouched").create(release.expand(definition("made-z")))
    outputs = changed.expect("CREATE_COMPLETE").outputs
    untouched.expect("CREATE_COMPLETE")
    yield
    untouched.delete().expect("DELETE_COMPLETE")
    assert changed.update(definition("made-a")).expect("UPDATE_COMPLETE").outputs == outputs
    assert (queues(), changed.failures) == (["made-a"], "")

    # A name that the job's own run holds is not taken, though the release never looked it up.
    changed.update(definition("made-a", Trigger="again")).expect("UPDATE_COMPLETE")
    assert (queues(), changed.outputs, changed.failures) == (["made-a"], outputs, "")
    changed.update(definition("made-b", Trigger="again")).expect("UPDATE_COMPLETE")
    assert (queues(), changed.failures) == (["made-b"], "")
    changed.delete().expect("DELETE_COMPLETE")
    assert (queues(), roles(changed), roles(untouched)) == ([], set(), set())

    wait_for("the log", lambda: logged("sqs:DeleteQueue") == 3)
    assert logged("sqs:CreateQueue") == 4, "two Creates, the Trigger and the new name"


def test_an_operation_of_the_first_release_finishes_after_the_upgrade(account, bundle, tmp_path):
    release = Release("0.1.0", account, tmp_path)
    backend = release.deploy_with_sam(NoWaitPolls="2")
    assert "Version" not in backend.outputs
    refused = subprocess.run([CLI, "doctor"], env=account.env, capture_output=True, text=True)
    assert "is of release 0.1.0; upgrade it" in refused.stderr

    upgrade(release, backend, bundle)
    assert "JobRole" in backend.stack.outputs


def test_the_jobs_of_the_second_release_go_on_after_the_upgrade(account, bundle, tmp_path):
    release = Release("0.2.0", account, tmp_path)
    backend = release.install(NoWaitPolls="2")

    with finished_jobs(release, backend), running_job(release, tmp_path / "done"):
        upgrade(release, backend, bundle)

    assert json.loads(account.run([CLI, "leftovers", "--json"])) == []

"""Each example is expanded, linted and deployed, and does what its README says."""

import json
import re
import shutil
import socket
import time
from datetime import datetime

import pytest

from harness import BINARIES
from harness.templates import expand, package, read_template
from harness.waiting import wait_for
from support.cdk import EXAMPLES, python_project, synthesise, typescript_project

# The CDK makes every function depend on the role that it also refers to.
REDUNDANT_DEPENDS_ON = "W3005"


@pytest.fixture
def linted(cloud, tmp_path):
    def lint(template, *ignored):
        expanded = tmp_path / "expanded.json"
        expanded.write_text(json.dumps(expand(cloud, template, {})))
        cloud.run(["cfn-lint", expanded, *(f"--ignore-checks={check}" for check in ignored)])
        return template

    return lint


@pytest.fixture
def wait_for_progress(longhaul):
    """Waits until a handler of the stack has reported a line of progress."""

    def wait(stack, line):
        def reported():
            assert stack.status.endswith("_IN_PROGRESS"), stack.story()
            return line in longhaul("list", stack.name, "--json").stdout

        wait_for(f"the progress {line!r}", reported)

    return wait


def test_the_demo_expands_to_a_valid_template(cloud, linted):
    """`make demo` deploys it."""
    source = linted(package(cloud, EXAMPLES / "demo" / "template.yaml"))
    assert "WarehouseReady" in expand(cloud, source, {})["Resources"]


def test_the_python_app_waits_for_its_stage(cloud, tmp_path_factory, linted, stack):
    template = synthesise(cloud, python_project(tmp_path_factory))["long-stage"]
    assert linted(template, REDUNDANT_DEPENDS_ON)["Parameters"]["StageSeconds"]["Default"] == 25_200

    for deploy, seconds, status in ((stack.create, 10, "CREATE"), (stack.update, 11, "UPDATE")):
        started = time.time()
        deploy(template, StageSeconds=str(seconds)).expect(f"{status}_COMPLETE")
        assert datetime.fromisoformat(stack.outputs["FinishedAt"]).timestamp() >= started + seconds
    stack.delete().expect("DELETE_COMPLETE")


def test_the_typescript_app_keeps_its_queue_until_it_is_empty(
    cloud, tmp_path_factory, linted, stack, wait_for_progress
):
    template = synthesise(cloud, typescript_project(tmp_path_factory))["queue-drain"]
    stack.create(linted(template, REDUNDANT_DEPENDS_ON)).expect("CREATE_COMPLETE")
    sqs, queue = cloud.client("sqs"), stack.outputs["QueueUrl"]
    sqs.send_message(QueueUrl=queue, MessageBody="unread")

    wait_for_progress(stack.delete(), "messages left: 1")
    sqs.purge_queue(QueueUrl=queue)
    stack.expect("DELETE_COMPLETE")
    with pytest.raises(sqs.exceptions.QueueDoesNotExist):
        sqs.get_queue_attributes(QueueUrl=queue)


def test_the_rust_handler_waits_for_its_port(cloud, tmp_path, linted, stack, wait_for_progress):
    # What `sam build` leaves, but with a binary for this machine.
    built = tmp_path / "built"
    built.mkdir()
    shutil.copy(EXAMPLES / "sam-rust" / "template.yaml", built)
    shutil.copy(BINARIES / "example-reachable", built / "bootstrap")
    template = linted(package(cloud, built / "template.yaml"))

    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        stack.create(template, Address=f"127.0.0.1:{server.getsockname()[1]}")
        wait_for_progress(stack, "refused")
        server.listen()
        assert stack.expect("CREATE_COMPLETE").outputs == {"Ip": "127.0.0.1"}
    stack.delete().expect("DELETE_COMPLETE")


def test_the_state_machine_rolls_back_a_release_that_rings_the_alarm(cloud, linted, stack, name):
    template = linted(read_template(EXAMPLES / "state-machine" / "template.yaml"))
    cloudwatch = cloud.client("cloudwatch")
    cloudwatch.put_metric_alarm(
        AlarmName=name,
        Namespace=name,
        MetricName="Errors",
        Statistic="Sum",
        Period=3600,
        EvaluationPeriods=1,
        Threshold=1,
        ComparisonOperator="GreaterThanThreshold",
    )
    parameters = {"AlarmName": name, "BakeSeconds": "2"}

    cloudwatch.set_alarm_state(AlarmName=name, StateValue="OK", StateReason="test")
    stack.create(template, Release="v1", **parameters).expect("CREATE_COMPLETE")
    assert stack.outputs == {"Baked": "v1"}

    cloudwatch.set_alarm_state(AlarmName=name, StateValue="ALARM", StateReason="test")
    stack.update(template, Release="v2", **parameters).expect("UPDATE_ROLLBACK_COMPLETE")
    assert "the alarm is not OK after the bake" in stack.failures
    assert stack.outputs == {"Baked": "v1"}
    stack.delete().expect("DELETE_COMPLETE")


def test_the_glue_job_runs_for_each_day_and_a_failed_run_keeps_the_last(cloud, linted, stack, name):
    example = EXAMPLES / "glue-job"
    template = linted(read_template(example / "template.yaml"))
    cloud.client("s3").upload_file(example / "backfill.py", cloud.bucket, f"{name}.py")
    parameters = {"Script": f"{cloud.bucket}/{name}.py", "Seconds": "2"}

    def runs():
        listed = cloud.client("glue").get_job_runs(JobName=stack.physical_id("Etl"))["JobRuns"]
        return {run["Arguments"]["--day"]: run["Id"] for run in listed}

    stack.create(template, Day="2026-01-01", **parameters).expect("CREATE_COMPLETE")
    stack.update(template, Day="2026-01-02", **parameters).expect("UPDATE_COMPLETE")
    good = stack.outputs
    assert good["RunId"] == runs()["2026-01-02"]
    assert int(good["SecondsTaken"]) >= 2

    stack.update(template, Day="someday", **parameters).expect("UPDATE_ROLLBACK_COMPLETE")
    assert "someday" in stack.failures
    assert stack.outputs == good
    assert runs().keys() == {"2026-01-01", "2026-01-02", "someday"}
    stack.delete().expect("DELETE_COMPLETE")


def test_the_commands_in_the_approval_message_approve_and_reject(cloud, linted, stack, name):
    template = linted(package(cloud, EXAMPLES / "callback" / "template.yaml"))
    sns, sqs = cloud.client("sns"), cloud.client("sqs")
    topic = sns.create_topic(Name=name)["TopicArn"]
    policy = {"Effect": "Allow", "Principal": {"Service": "sns.amazonaws.com"}}
    policy = {"Statement": [policy | {"Action": "sqs:SendMessage", "Resource": "*"}]}
    inbox = sqs.create_queue(QueueName=name, Attributes={"Policy": json.dumps(policy)})["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=inbox, AttributeNames=["QueueArn"])["Attributes"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn["QueueArn"])

    def decide(release, choice):
        [message] = wait_for(
            "a message", lambda: sqs.receive_message(QueueUrl=inbox).get("Messages")
        )
        sqs.delete_message(QueueUrl=inbox, ReceiptHandle=message["ReceiptHandle"])
        text = json.loads(message["Body"])["Message"]
        assert text.startswith(f"Release {release} is waiting")
        assert stack.status.endswith("_IN_PROGRESS")
        command = re.search(f"^{choice}: (curl .* 'https://127.0.0.1:.*)$", text, re.MULTILINE)[1]
        cloud.run(["sh", "-c", f'{command} --fail --noproxy "*" --cacert "$LONGHAUL_EMULATOR_CA"'])

    stack.create(template, Release="v1", TopicArn=topic)
    decide("v1", "Approve")
    stack.expect("CREATE_COMPLETE")

    stack.update(template, Release="v2", TopicArn=topic)
    decide("v2", "Reject")
    assert "rejected" in stack.expect("UPDATE_ROLLBACK_COMPLETE").failures
    stack.delete().expect("DELETE_COMPLETE")


def test_two_fleets_write_their_parameters_through_one_group(cloud, linted, new_stack):
    template = linted(package(cloud, EXAMPLES / "throttled-fleet" / "template.yaml"))
    resources = expand(cloud, template, {})["Resources"]
    passwords = [r["Properties"] for r in resources.values() if r["Type"] == "Custom::Password"]
    assert {password["Longhaul"]["Throttle"]["Group"] for password in passwords} == {"ssm-writes"}
    users = [r for r in resources.values() if r["Type"] == "AWS::SSM::Parameter"]
    assert sorted("DependsOn" in user for user in users) == [False, True, True]

    def parameters(stack):
        found = cloud.client("ssm").get_parameters_by_path(Path=f"/{stack.name}", Recursive=True)
        return sorted(parameter["Type"] for parameter in found["Parameters"])

    stacks = [new_stack().create(template) for _ in range(2)]
    for stack in stacks:
        assert parameters(stack.expect("CREATE_COMPLETE")) == ["SecureString"] * 3 + ["String"] * 3
        stack.delete()
    for stack in stacks:
        assert parameters(stack.expect("DELETE_COMPLETE")) == []

"""Jobs: resources with no handler, whose calls are made by a role that IAM holds to its policy."""

import itertools
import json
import secrets
import time

import boto3
import pytest
from botocore import xform_name

from harness.waiting import wait_for
from support import SERVICE_TIMEOUT
from support.cli import printed
from support.jobs import QUEUE, WAIT_FOR_A_FILE, arn
from support.observe import executions, history, log_lines, wait_until_idle
from support.templates import (
    get_att,
    long_running,
    ref,
    role_for,
    state_machine,
    template,
    transformed,
)

SOON = {"Timeouts": {"Create": "20s"}, "Polling": {"Interval": "2s"}}


@pytest.fixture
def job(backend):
    def resource(**properties):
        properties = {"ServiceToken": backend.service_token, **properties}
        return {"Type": "Custom::Job", "Properties": properties}

    return resource


@pytest.fixture
def queue(job, name):
    """A job that makes the queue `<name>-<suffix>`, and may touch no other."""

    def resource(suffix, Longhaul=None, **own):
        settings = Longhaul or {"Allow": [arn("sqs", f"{name}-{suffix}")]}
        return job(Longhaul={"Job": QUEUE} | settings, QueueName=f"{name}-{suffix}", **own)

    return resource


@pytest.fixture
def queues(cloud, name):
    """The suffixes of this test's queues."""

    def suffixes(sqs=None):
        listed = (sqs or cloud.client("sqs")).list_queues(QueueNamePrefix=name)
        return sorted(url.rsplit("-", 1)[1] for url in listed.get("QueueUrls", []))

    return suffixes


@pytest.fixture
def with_own_role(backend, queue, name):
    """A template with no transform, whose job has a role as the docs describe it."""

    def build(actions="sqs:*", tag=backend.name):
        trust = {
            "Effect": "Allow",
            "Action": "sts:AssumeRole",
            "Principal": {"AWS": {"Fn::ImportValue": f"{backend.name}-JobRole"}},
            "Condition": {"StringEquals": {"sts:ExternalId": ref("AWS::StackId")}},
        }
        grant = policy({"Effect": "Allow", "Action": actions, "Resource": "*"})
        role = {
            "RoleName": name,
            "AssumeRolePolicyDocument": policy(trust),
            "Policies": [{"PolicyName": "job", "PolicyDocument": grant}],
            "Tags": [{"Key": "longhaul-job", "Value": tag}] if tag else [],
        }
        return template(
            Job=queue("a", {"Role": get_att("Role", "Arn")}),
            Role={"Type": "AWS::IAM::Role", "Properties": role},
        )

    return build


@pytest.fixture
def _emulator_only(cloud):
    if not cloud.emulated:
        pytest.skip("it relies on the emulator, or leaves something outside its stack")


def policy(statement):
    return {"Version": "2012-10-17", "Statement": [statement]}


def roles(stack):
    found = stack.cloud.client("cloudformation").describe_stack_resources(StackName=stack.id)
    return {
        resource["LogicalResourceId"]
        for resource in found["StackResources"]
        if resource["ResourceType"] == "AWS::IAM::Role"
    }


def statuses(cloud, machine):
    """Those of the machine's executions, oldest first."""
    listed = cloud.client("stepfunctions").list_executions(stateMachineArn=machine)["executions"]
    return [one["status"] for one in sorted(listed, key=lambda one: one["startDate"])]


def sleeper(job, seconds, **settings):
    """A template whose job runs a state machine that waits so long."""
    states = {"Sleep": {"Type": "Wait", "SecondsPath": "$.seconds", "End": True}}
    run = job(
        Longhaul={"Job": "stepfunctions:StartExecution", "Allow": [ref("Machine")]} | settings,
        stateMachineArn=ref("Machine"),
        input=json.dumps({"seconds": seconds}),
        ServiceTimeout=SERVICE_TIMEOUT,
    )
    return transformed(Job=run, **state_machine(states), outputs={"Run": ref("Job")})


@pytest.mark.usefixtures("_emulator_only")
def test_a_glue_script_outlasts_the_service_timeout_and_its_run_reaches_an_output(
    cloud, stack, job, name, tmp_path
):
    cloud.client("s3").put_object(Bucket=cloud.bucket, Key=f"{name}.py", Body=WAIT_FOR_A_FILE)
    command = {"Name": "pythonshell", "ScriptLocation": f"s3://{cloud.bucket}/{name}.py"}
    etl = {"Name": name, "Role": get_att("EtlRole", "Arn"), "Command": command}
    settings = {"Job": "glue:StartJobRun", "Allow": [arn("glue", "job/${Etl}")]}
    done = tmp_path / "done"
    own = {"JobName": ref("Etl"), "Arguments": {"--until": str(done)}, "Timeout": 600}
    stack.create(
        transformed(
            Job=job(**long_running(settings, **own)),
            Etl={"Type": "AWS::Glue::Job", "Properties": etl},
            EtlRole=role_for("glue"),
            outputs={"Ref": ref("Job"), "RunId": get_att("Job", "JobRunId")},
        )
    )
    stack.wait_until("Job", "CREATE_IN_PROGRESS")
    time.sleep(SERVICE_TIMEOUT + 2)
    assert (stack.status, stack.failures) == ("CREATE_IN_PROGRESS", "")

    done.touch()
    stack.expect("CREATE_COMPLETE")
    [run] = cloud.client("glue").get_job_runs(JobName=name)["JobRuns"]
    assert run["JobRunState"] == "SUCCEEDED"
    assert stack.outputs == {"Ref": run["Id"], "RunId": run["Id"]}
    stack.delete().expect("DELETE_COMPLETE")


def test_a_time_out_stops_a_state_machine(cloud, stack, job):
    stack.create(sleeper(job, 900, **SOON), {"DisableRollback": True}).expect("CREATE_FAILED")
    assert "is being stopped" in stack.failures
    machine = stack.physical_id("Machine")
    wait_for("the stop", lambda: statuses(cloud, machine) == ["ABORTED"])


@pytest.mark.usefixtures("_emulator_only")
def test_a_time_out_stops_an_ecs_task(cloud, stack, job, name):
    ecs = cloud.client("ecs")
    cluster = ecs.create_cluster(clusterName=name)["cluster"]["clusterArn"]
    containers = [{"name": "migrate", "image": "migrate", "memory": 128}]
    definition = ecs.register_task_definition(family=name, containerDefinitions=containers)
    definition = definition["taskDefinition"]["taskDefinitionArn"]
    # The emulator's IAM takes the cluster as the resource of every call that names one.
    settings = {"Job": "ecs:RunTask", "Allow": [definition, cluster]} | SOON
    run = job(Longhaul=settings, cluster=name, taskDefinition=definition)
    stack.create(transformed(Job=run), {"DisableRollback": True}).expect("CREATE_FAILED")
    assert "is being stopped" in stack.failures

    def tasks(status):
        return ecs.list_tasks(cluster=name, desiredStatus=status)["taskArns"]

    [stopped] = wait_for("the stop", lambda: tasks("STOPPED"))
    assert stopped in stack.failures
    assert tasks("RUNNING") == []


def test_a_cancelled_update_stops_its_run_and_the_rollback_starts_none(cloud, stack, job):
    settings = {"Timeouts": {"Update": "2h"}, "Polling": {"Interval": "2s"}}
    original = stack.create(sleeper(job, 0, **settings)).expect("CREATE_COMPLETE").outputs
    machine = stack.physical_id("Machine")

    stack.update(sleeper(job, 900, **settings))
    wait_for("the second run", lambda: statuses(cloud, machine) == ["SUCCEEDED", "RUNNING"])
    cloud.client("cloudformation").cancel_update_stack(StackName=stack.id)
    assert stack.expect("UPDATE_ROLLBACK_COMPLETE").outputs == original
    assert statuses(cloud, machine) == ["SUCCEEDED", "ABORTED"]


def test_a_cancelled_update_keeps_its_new_role_until_its_run_has_ended(cloud, stack, job):
    # This Stop only looks, so the run outlasts the request of the rollback.
    stop = {"Call": "stepfunctions:DescribeExecution", "Parameters": {}}
    settings = {
        "Job": {"Recipe": "stepfunctions:StartExecution", "Stop": stop},
        "Timeouts": {"Update": "2h"},
        "Polling": {"Interval": "2s"},
        "Rollback": "background",
    }
    original = roles(stack.create(sleeper(job, 0, **settings)).expect("CREATE_COMPLETE"))
    machine = stack.physical_id("Machine")

    more = [ref("Machine"), arn("states", "stateMachine:other")]
    stack.update(sleeper(job, SERVICE_TIMEOUT * 2, Allow=more, **settings))
    wait_for("the second run", lambda: statuses(cloud, machine) == ["SUCCEEDED", "RUNNING"])
    cloud.client("cloudformation").cancel_update_stack(StackName=stack.id)
    stack.expect("UPDATE_ROLLBACK_COMPLETE")
    assert (statuses(cloud, machine), roles(stack)) == (["SUCCEEDED"] * 2, original)


def test_a_cancelled_job_cannot_be_signalled_as_a_success(stack, job, longhaul):
    # This Stop is answered "not yet", so the job is still being stopped when the signal comes.
    stop = {"With": {"executionArn": "join('', [Id, '-absent'])"}}
    definition = {"Recipe": "stepfunctions:StartExecution", "Stop": stop}
    settings = {"Job": definition, "Timeouts": {"Create": "2h"}}
    stack.create(sleeper(job, 900, **settings), {"DisableRollback": True})
    stack.wait_until("Job", "CREATE_COMPLETE")
    operation = f"{stack.name}/Job"
    printed(longhaul("cancel", operation, "--yes"))

    done = longhaul("signal", operation, "--success", "--force", "--yes")
    assert (done.returncode, done.stdout) == (1, "")
    assert "it has already failed, and its work is being stopped" in done.stderr

    printed(longhaul("signal", operation, "--failure", "it cannot be stopped", "--yes"))
    stack.expect("CREATE_FAILED")


def test_a_definition_of_ones_own_creates_and_deletes_and_shows_no_parameter(
    cloud, backend, stack, queue, queues, name
):
    marked, began = f"secret-{secrets.token_hex(8)}", time.time()
    resource = queue("a", Attributes={"DelaySeconds": 7}, tags={"Password": marked})
    outputs = {"Url": ref("Job"), "Arn": get_att("Job", "Arn")}
    stack.create(transformed(Job=resource, outputs=outputs)).expect("CREATE_COMPLETE")
    outputs = stack.outputs
    made = cloud.client("sqs").get_queue_attributes(QueueUrl=outputs["Url"], AttributeNames=["All"])
    assert made["Attributes"]["QueueArn"] == outputs["Arn"]
    assert made["Attributes"]["DelaySeconds"] == "7"

    stack.delete().expect("DELETE_COMPLETE")
    assert queues() == []

    wait_until_idle(backend, stack)
    wait_for("the log", lambda: any("sqs:DeleteQueue" in x for x in log_lines(backend, began)))
    logs = "\n".join(log_lines(backend, began))
    histories = [history(backend, execution) for execution in executions(backend, stack)]
    assert marked not in logs + json.dumps(histories, default=str)


def test_a_change_of_allow_leaves_cleanup_the_rights_to_delete(stack, queue, queues):
    stack.create(transformed(Job=queue("a"))).expect("CREATE_COMPLETE")
    [first] = roles(stack)
    stack.update(transformed(Job=queue("b"))).expect("UPDATE_COMPLETE")
    [second] = roles(stack)
    assert first != second
    assert (queues(), stack.failures) == (["b"], "")

    stack.update(transformed(Other=role_for("lambda"))).expect("UPDATE_COMPLETE")
    assert (queues(), roles(stack), stack.failures) == ([], {"Other"}, "")


def test_a_change_of_allow_that_rolls_back_deletes_the_replacement(stack, queue, queues, handler):
    outputs = {"Url": ref("Job")}
    stack.create(transformed(Job=queue("a"), outputs=outputs)).expect("CREATE_COMPLETE")
    original = (stack.outputs, roles(stack))
    failing = handler.resource(Fail="OnEvent") | {"DependsOn": "Job"}
    stack.update(transformed(Job=queue("b"), Failing=failing, outputs=outputs))
    stack.expect("UPDATE_ROLLBACK_COMPLETE")
    assert "the job could not start" in stack.failures
    assert (stack.outputs, roles(stack)) == original
    assert queues() == ["a"]


@pytest.mark.usefixtures("_emulator_only")
def test_a_job_in_another_region_is_deleted_there(cloud, stack, queue, queues, name):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    there = boto3.client("sqs", "eu-west-1", endpoint_url=cloud.endpoint, **keys)
    settings = {"Region": "eu-west-1", "Allow": [arn("sqs", f"{name}-a", "eu-west-1")]}
    stack.create(transformed(Job=queue("a", settings))).expect("CREATE_COMPLETE")
    assert (queues(), queues(there)) == ([], ["a"])
    stack.update(transformed(Job=queue("a"))).expect("UPDATE_COMPLETE")
    assert (queues(), queues(there)) == (["a"], [])


def test_a_role_of_ones_own_needs_no_transform(stack, queues, with_own_role):
    stack.create(with_own_role()).expect("CREATE_COMPLETE")
    assert queues() == ["a"]


@pytest.mark.parametrize("tag", [None, "another-backend"])
def test_a_role_without_the_backends_tag_is_refused(stack, queues, with_own_role, name, tag):
    stack.create(with_own_role(tag=tag)).expect("ROLLBACK_COMPLETE")
    assert f":role/{name}" in stack.failures
    assert "longhaul-job" in stack.failures
    assert queues() == []


def test_a_denial_names_the_action_and_the_role(stack, queues, with_own_role, name):
    stack.create(with_own_role(actions="sqs:ListQueues")).expect("ROLLBACK_COMPLETE")
    assert "sqs:CreateQueue" in stack.failures
    assert f":role/{name}" in stack.failures
    assert queues() == []


@pytest.mark.usefixtures("_emulator_only")
def test_a_cleanup_that_cannot_assume_its_role_raises_the_background_alarm(
    cloud, backend, stack, queue, queues, name
):
    began = time.time()
    stack.create(transformed(Job=queue("a"))).expect("CREATE_COMPLETE")
    [role] = map(stack.physical_id, roles(stack))
    cloud.client("iam").untag_role(RoleName=role, TagKeys=["longhaul-job"])
    # The job function may have kept the role's credentials. A denial makes it ask for new ones.
    nothing = json.dumps(policy({"Effect": "Deny", "Action": "*", "Resource": "*"}))
    cloud.client("iam").put_role_policy(RoleName=role, PolicyName="revoked", PolicyDocument=nothing)
    stack.update(transformed(Job=queue("b"))).expect("UPDATE_COMPLETE")

    def alarmed():
        """The metric names no stack, but the error before it does."""
        lines = itertools.pairwise(log_lines(backend, began))
        return any(f"{name}-a" in error and "BackgroundFailures" in x for error, x in lines)

    wait_for("the alarm", alarmed)
    assert queues() == ["a", "b"]


def test_a_parameter_that_the_model_refuses_is_named_without_its_value(stack, queue):
    stack.create(transformed(Job=queue("a", Attributes="hunter2"))).expect("ROLLBACK_COMPLETE")
    assert "Attributes must be an object" in stack.failures
    assert "hunter2" not in stack.failures


def test_the_job_function_cannot_be_named_as_a_handler(backend, stack, handler):
    settings = {"IsComplete": backend.function("job")}
    stack.create(template(Db=handler.resource(Longhaul=settings))).expect("ROLLBACK_COMPLETE")
    assert "is not a handler" in stack.failures


# Each call, the parameter for its name, the ID in its response, and the call that deletes by that.
NAMED_THINGS = [
    ("sqs:CreateQueue", "QueueName", "Start.QueueUrl", "sqs:DeleteQueue", "QueueUrl"),
    ("sns:CreateTopic", "Name", "Start.TopicArn", "sns:DeleteTopic", "TopicArn"),
    ("s3:CreateBucket", "Bucket", "Properties.Bucket", "s3:DeleteBucket", "Bucket"),
    (
        "ecs:CreateCluster",
        "clusterName",
        "Start.cluster.clusterArn",
        "ecs:DeleteCluster",
        "cluster",
    ),
]


@pytest.mark.usefixtures("_emulator_only")
@pytest.mark.parametrize("thing", NAMED_THINGS, ids=lambda thing: thing[0])
def test_a_free_name_is_used_and_a_taken_one_is_refused(stack, cloud, job, name, thing):
    call, key, found, delete, by = thing
    definition = {
        "Start": {"Call": call},
        "Id": found,
        "Delete": {"Call": delete, "With": {by: "Id"}},
    }

    def named(suffix):
        settings = {"Job": definition, "Allow": ["*"]}
        return transformed(Thing=job(Longhaul=settings, **{key: f"{name}-{suffix}"}))

    service, operation = call.split(":")
    create = getattr(cloud.client(service), xform_name(operation))
    create(**{key: f"{name}-taken"})
    stack.create(named("free")).expect("CREATE_COMPLETE")

    stack.update(named("taken")).expect("UPDATE_ROLLBACK_COMPLETE")

    assert "already exists and does not belong to this resource" in stack.failures


def test_a_misspelt_path_is_refused_before_anything_starts(stack, queue, queues, name):
    allow = {"Allow": [arn("sqs", f"{name}-a")]}
    misspelt = QUEUE | {"Succeeded": "Poll.Attribute.QueueArn != null"}
    stack.create(transformed(Job=queue("a", allow | {"Job": misspelt})))
    stack.expect("ROLLBACK_COMPLETE")
    assert "The job was not started. Job.Succeeded: there is no Poll.Attribute " in stack.failures
    assert "Did you mean Attributes?" in stack.failures
    assert queues() == []


def test_a_mistake_stops_neither_an_update_that_starts_no_run_nor_a_delete(
    stack, queue, queues, name
):
    stack.create(transformed(Job=queue("a"))).expect("CREATE_COMPLETE")
    misspelt = {"Job": QUEUE | {"Reason": "Poll.Raeson"}, "Allow": [arn("sqs", f"{name}-a")]}
    stack.update(transformed(Job=queue("a", misspelt))).expect("UPDATE_COMPLETE")
    stack.delete().expect("DELETE_COMPLETE")
    assert queues() == []


@pytest.mark.usefixtures("_emulator_only")
def test_every_page_of_a_list_is_read(cloud, stack, job, name):
    s3 = cloud.client("s3")
    for number in range(1050):
        s3.put_object(Bucket=cloud.bucket, Key=f"{name}/{number}", Body=b"")
    listing = {"Start": {"Call": "s3:ListObjectsV2"}, "Data": {"Count": "length(Start.Contents)"}}
    settings = {"Job": listing, "Allow": ["*"]}
    count = job(Longhaul=settings, Bucket=cloud.bucket, Prefix=f"{name}/")
    stack.create(transformed(Job=count, outputs={"Count": get_att("Job", "Count")}))
    assert stack.expect("CREATE_COMPLETE").outputs == {"Count": "1050"}


@pytest.mark.usefixtures("_emulator_only")
@pytest.mark.parametrize(("kind", "is_masked"), [("SecureString", True), ("String", False)])
def test_a_decrypted_parameter_is_sent_with_no_echo(cloud, backend, direct, name, kind, is_masked):
    cloud.client("ssm").put_parameter(Name=name, Type=kind, Value="hunter2")
    iam, anything = cloud.client("iam"), {"Effect": "Allow", "Action": "*", "Resource": "*"}
    trust = policy({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}})
    tags = [{"Key": "longhaul-job", "Value": backend.name}]
    role = iam.create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(trust), Tags=tags)
    iam.put_role_policy(
        RoleName=name, PolicyName="all", PolicyDocument=json.dumps(policy(anything))
    )
    reading = {"Start": {"Call": "ssm:GetParameter"}, "Data": {"Value": "Start.Parameter.Value"}}
    settings = {"Job": reading, "Role": role["Role"]["Arn"]}

    properties = {"Longhaul": settings, "Name": name, "WithDecryption": True}
    answer = direct.send("Create", properties).answer()

    assert (answer["Data"], answer.get("NoEcho", False)) == ({"Value": "hunter2"}, is_masked)

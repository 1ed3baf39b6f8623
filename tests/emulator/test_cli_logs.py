"""`longhaul logs`, for each kind of handler."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from harness import FUNCTIONS, Json
from harness.backend import Backend
from harness.cloud import Cloud
from harness.stacks import Stack
from harness.templates import CLI
from harness.waiting import wait_for
from support.cli import Cli, as_json, printed
from support.direct import Direct
from support.templates import get_att, ref, role_for, state_machine, template, transformed

HANDLER = r"""
import time

def say(text):
    print(text, flush=True)
    # The emulator loses what a function prints just before it returns.
    time.sleep(0.5)

def on_event(event, _):
    say(f"making {event['LogicalResourceId']}\x1b[2J")

def is_complete(event, _):
    resource, poll = event["LogicalResourceId"], event["Longhaul"]["Poll"]
    say(f"poll {poll} of {resource}")
    if resource == "Broken":
        raise RuntimeError("the disk is full")
    return {"IsComplete": False}
"""


def function(backend: Backend, entry: str, **properties: object) -> Json:
    own = {"Runtime": "python3.13", "Handler": f"index.{entry}", "InlineCode": HANDLER}
    own |= {"Timeout": 60, "Tags": {"longhaul": backend.name}}
    return {"Type": "AWS::Serverless::Function", "Properties": own | properties}


def lines(longhaul: Cli, operation: str, last: str) -> list[Json]:
    """Its lines, once one of them holds `last`."""

    def arrived() -> list[Json] | None:
        text = longhaul("logs", operation, "--json").stdout
        return [json.loads(line) for line in text.splitlines()] if last in text else None

    return wait_for(f"the line {last!r}", arrived)


def allowed(backend: Backend, role: str, log_groups: list[str]) -> dict[str, str]:
    """The environment of someone who may run `logs`, and read only these groups."""

    def policy(*statements: Json) -> str:
        return json.dumps({"Statement": [{"Effect": "Allow"} | it for it in statements]})

    cloud, iam = backend.cloud, backend.cloud.client("iam")
    account = cloud.client("sts").get_caller_identity()["Account"]
    trust = policy(
        {"Action": "sts:AssumeRole", "Principal": {"AWS": f"arn:aws:iam::{account}:root"}}
    )
    arn = iam.create_role(RoleName=role, AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    groups = [f"arn:aws:logs:*:*:log-group:{group}*" for group in log_groups]
    rights = policy(
        {
            "Action": ["cloudformation:DescribeStacks", "lambda:GetFunctionConfiguration"],
            "Resource": "*",
        },
        {"Action": "lambda:InvokeFunction", "Resource": backend.outputs["ControlFunction"]},
        {"Action": "logs:FilterLogEvents", "Resource": groups},
    )
    iam.put_role_policy(RoleName=role, PolicyName="on-call", PolicyDocument=rights)
    keys = cloud.client("sts").assume_role(RoleArn=arn, RoleSessionName="on-call")["Credentials"]
    return cloud.env | {
        "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
        "AWS_SESSION_TOKEN": keys["SessionToken"],
    }


def said(found: list[Json], source: str) -> list[str]:
    return [line["Message"] for line in found if line["Source"] == source]


def test_an_operation_gets_its_own_lines_from_handlers_that_it_shares(
    cloud: Cloud, backend: Backend, direct: Direct, stack: Stack, longhaul: Cli, tmp_path: Path
) -> None:
    group, owner = f"/shop/{stack.name}", direct.stack_id().split("/")[1]
    handlers = template(
        transform="AWS::Serverless-2016-10-31",
        OnEvent=function(backend, "on_event", LoggingConfig={"LogGroup": group}),
        IsComplete=function(backend, "is_complete"),
        outputs={name: get_att(name, "Arn") for name in ("OnEvent", "IsComplete")},
    )
    settings = stack.create(handlers).expect("CREATE_COMPLETE").outputs
    properties = {"Longhaul": settings | {"Polling": {"NoWait": 1, "Interval": "15m"}}}

    # The other operation's calls come between this one's, in the same functions.
    direct.send("Create", properties, resource="Slow")
    lines(longhaul, f"{owner}/Slow", "poll 1 of Slow")
    output = tmp_path / "followed"
    with output.open("w") as file:
        command = [CLI, "logs", f"{owner}/Slow", "--follow"]
        following = subprocess.Popen(command, env=cloud.env, stdout=file)
    try:
        direct.send("Create", properties, resource="Broken").answer()
        printed(longhaul("wake", f"{owner}/Slow"))
        wait_for("the second poll", lambda: "poll 2 of Slow" in output.read_text())
        printed(longhaul("cancel", f"{owner}/Slow", "--yes"))
        assert following.wait(300) == 0
    finally:
        following.kill()
        following.wait()

    followed = output.read_text()
    of_handlers = [
        line.split(None, 1)[1] for line in followed.splitlines() if "longhaul/" not in line
    ]
    assert of_handlers == [
        r"OnEvent         making Slow\u{1b}[2J",
        "IsComplete      poll 1 of Slow",
        "IsComplete      poll 2 of Slow",
    ]
    assert followed.count("received a request") == 1
    assert followed.count("calling IsComplete\n") == 2
    assert "Broken" not in followed

    broken = lines(longhaul, f"{owner}/Broken", "Operation Failed")
    assert [line["At"] for line in broken] == sorted(line["At"] for line in broken)
    story = ["received a request", "making Broken", "poll 1 of Broken", "Operation Failed"]
    assert [word for line in broken for word in story if word in line["Message"]] == story
    assert [it for it in said(broken, "longhaul/poll") if it.endswith("the disk is full")]
    assert {line["LogGroup"] for line in broken if line["Source"] == "OnEvent"} == {group}
    assert "Slow" not in json.dumps(broken)
    assert printed(longhaul("logs", f"{owner}/Broken", "--since", "2999-01-01")) == ""
    assert f"OnEvent     {group}\n" in printed(longhaul("show", f"{owner}/Broken"))

    # With the rights that the manual lists, but for one handler's log.
    env = allowed(
        backend, stack.name, [group, *(f"/aws/lambda/{backend.function(it)}" for it in FUNCTIONS)]
    )
    partial = longhaul("logs", f"{owner}/Broken", env=env)
    assert partial.returncode == 3
    assert "use a profile that allows logs:FilterLogEvents" in partial.stderr
    assert "making Broken" in partial.stdout
    assert "poll 1 of Broken" not in partial.stdout


def test_a_state_machine_gives_its_history_and_a_job_its_logs_or_a_link(
    cloud: Cloud, backend: Backend, stack: Stack, name: str, longhaul: Cli
) -> None:
    if not cloud.emulated:
        pytest.skip("it writes Glue's log by hand")

    def resource(settings: Json, **own: object) -> Json:
        properties = {"ServiceToken": backend.service_token, "Longhaul": settings, **own}
        return {"Type": "Custom::Work", "Properties": properties}

    cloud.client("s3").put_object(Bucket=cloud.bucket, Key=f"{name}.py", Body="pass")
    command = {"Name": "pythonshell", "ScriptLocation": f"s3://{cloud.bucket}/{name}.py"}
    etl = {"Name": name, "Role": get_att("EtlRole", "Arn"), "Command": command}
    start = {"Job": "stepfunctions:StartExecution", "Allow": ["*"]}
    definition = transformed(
        Driven=resource({"StateMachine": ref("Machine")}),
        Linked=resource(start, stateMachineArn=ref("Machine")),
        Logged=resource({"Job": "glue:StartJobRun", "Allow": ["*"]}, JobName=ref("Etl")),
        Etl={"Type": "AWS::Glue::Job", "Properties": etl},
        EtlRole=role_for("glue"),
        **state_machine({"Restore": {"Type": "Pass", "Result": {}, "End": True}}),
    )
    stack.create(definition).expect("CREATE_COMPLETE")

    driven = lines(longhaul, f"{stack.name}/Driven", "ExecutionSucceeded")
    assert "PassStateEntered: Restore" in said(driven, "StateMachine")

    linked = lines(longhaul, f"{stack.name}/Linked", "stepfunctions:DescribeExecution")
    page = (
        f"/states/home?region={cloud.region}#/v2/executions/details/{stack.physical_id('Linked')}"
    )
    assert [message.endswith(page) for message in said(linked, "Job")] == [True]

    # The emulator's Glue writes no log.
    run, logs = stack.physical_id("Logged"), cloud.client("logs")
    wait_for("the end", lambda: as_json(longhaul, "list", stack.name) == [])
    [output, _] = as_json(longhaul, "show", f"{stack.name}/Logged")["JobRun"]["Logs"]
    assert output["Group"].startswith("/aws-glue/")
    if not logs.describe_log_groups(logGroupNamePrefix=output["Group"])["logGroups"]:
        logs.create_log_group(logGroupName=output["Group"])
    for stream, message in ((run, "42 rows"), (f"jr_{name}", "another run's rows")):
        place = {"logGroupName": output["Group"], "logStreamName": stream}
        logs.create_log_stream(**place)
        event = {"timestamp": int(time.time() * 1000), "message": message}
        logs.put_log_events(**place, logEvents=[event])
    assert said(lines(longhaul, f"{stack.name}/Logged", "42 rows"), "Job") == ["42 rows"]

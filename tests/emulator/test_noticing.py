"""End events and earlier durations."""

import json
import re

import pytest

from harness import ROOT
from harness.backend import TEMPLATE
from harness.templates import read_template
from harness.waiting import wait_for
from support.templates import ref, state_machine, template, transformed

SAMPLES = json.loads((ROOT / "crates/core/tests/end_events.json").read_text())
EVENTS = read_template(TEMPLATE)["Resources"]["SignalFunction"]["Properties"]["Events"]
OWN_MACHINE = "arn:aws:states:us-east-1:123456789012:stateMachine:longhaul-resources"
REFS = {"StateMachine": OWN_MACHINE, "AWS::AccountId": "123456789012", "AWS::Region": "us-east-1"}
PATTERNS = [
    re.sub(r'{"Ref": "(.*?)"}', lambda ref: f'"{REFS[ref[1]]}"', json.dumps(rule["Pattern"]))
    for rule in (event["Properties"] for event in EVENTS.values())
    if "Pattern" in rule
]
# The one poll of the schedule would come after the test has given up.
NO_POLLS = {"Polling": {"NoWait": 0, "Interval": "50m"}, "Timeouts": {"Create": "50m"}}


def rules_that_match(cloud, recipe, **detail):
    envelope = {"id": "1", "account": "123456789012", "region": "us-east-1"}
    event = SAMPLES[recipe]["Event"] | envelope | {"time": "2026-01-01T00:00:00Z"}
    event["detail"] = event["detail"] | detail
    test = cloud.client("events").test_event_pattern
    return sum(test(EventPattern=one, Event=json.dumps(event))["Result"] for one in PATTERNS)


def test_one_rule_takes_the_end_of_each_recipes_run(cloud):
    assert {name: rules_that_match(cloud, name) for name in SAMPLES} == dict.fromkeys(SAMPLES, 1)


@pytest.mark.parametrize(
    ("recipe", "detail"),
    [
        ("stepfunctions:StartExecution", {"name": "nightly"}),
        ("stepfunctions:StartExecution", {"stateMachineArn": OWN_MACHINE}),
        ("ecs:RunTask", {"group": "service:web"}),
        ("batch:SubmitJob", {"arrayProperties": {"index": 3}}),
        ("glue:StartJobRun", {"state": "RUNNING"}),
    ],
)
def test_no_rule_takes_what_cannot_be_the_end_of_our_run(cloud, recipe, detail):
    assert rules_that_match(cloud, recipe, **detail) == 0


def test_every_pattern_fits_the_default_quota():
    assert max(map(len, PATTERNS)) <= 2048


@pytest.mark.parametrize("setting", ["StateMachine", "Job"])
def test_an_executions_end_wakes_its_resource(backend, stack, setting):
    states = {"Work": {"Type": "Wait", "Seconds": 20, "Next": "Report"}}
    states["Report"] = {"Type": "Pass", "Result": {}, "End": True}
    properties = {
        "StateMachine": {"Longhaul": NO_POLLS | {"StateMachine": ref("Machine")}},
        "Job": {
            "Longhaul": NO_POLLS
            | {"Job": "stepfunctions:StartExecution", "Allow": [ref("Machine")]},
            "stateMachineArn": ref("Machine"),
        },
    }[setting]
    run = {
        "Type": "Custom::Run",
        "Properties": {"ServiceToken": backend.service_token} | properties,
    }

    stack.create(transformed(Run=run, **state_machine(states))).expect("CREATE_COMPLETE")


def test_the_fourth_run_of_a_kind_has_an_expected_duration(new_stack, handler, longhaul, name):
    resource = handler.resource(Longhaul={"Polling": {"NoWait": 0, "Interval": "3s"}})
    resource["Type"] = f"Custom::{name}"
    new_stack().create(template(A=resource, B=resource, C=resource)).expect("CREATE_COMPLETE")
    handler.hold("Create")

    stack = new_stack().create(template(Db=resource))

    def expected():
        shown = longhaul("show", f"{stack.name}/Db", "--json")
        return shown.returncode == 0 and json.loads(shown.stdout).get("ExpectedSeconds")

    assert wait_for("an expected duration", expected) >= 3
    assert "Usually" in longhaul("show", f"{stack.name}/Db").stdout
    handler.release()
    stack.expect("CREATE_COMPLETE")


def test_every_poll_state_retries_and_is_caught_alike():
    states = json.loads((ROOT / "statemachines/resource.asl.json").read_text())["States"]

    def rules(state):
        retries = [retry | {"Comment": ""} for retry in state["Retry"]]
        return state | {"Retry": retries, "Next": ""}

    assert rules(states["Poll"]) == rules(states["Poll 2"]) == rules(states["Poll 3"])

"""The ways in besides `OnEvent`: `StateMachine`, `Callback` and `Adopt`."""

import json
import shutil
import ssl
import urllib.error
import urllib.request
import uuid
from pathlib import Path

import crhelper

from harness.templates import package
from harness.waiting import wait_for
from support import SERVICE_TIMEOUT
from support.observe import outlast_service_timeout, wait_until_idle
from support.templates import get_att, long_running, ref, state_machine, template, transformed

OUTPUTS = {"Id": ref("Db"), "Endpoint": get_att("Db", "Endpoint")}


def driven_by_machine(handler, states, **own):
    settings = {"StateMachine": ref("Machine")} | own.pop("Longhaul", {})
    db = handler.resource(**long_running(settings, **own))
    return transformed(Db=db, outputs=OUTPUTS, **state_machine(states))


def test_a_state_machine_outlasts_the_service_timeout_and_its_output_is_the_result(stack, handler):
    result = {"PhysicalResourceId": "built", "Data": {"Endpoint.$": "$.ResourceProperties.Size"}}
    states = {
        "Work": {"Type": "Wait", "Seconds": SERVICE_TIMEOUT + 5, "Next": "Report"},
        "Report": {"Type": "Pass", "Parameters": result, "End": True},
    }
    stack.create(driven_by_machine(handler, states, Size="small")).expect("CREATE_COMPLETE")
    assert stack.outputs == {"Id": "built", "Endpoint": "small"}


def test_a_state_machines_error_and_cause_are_the_reason(stack, handler):
    states = {"Work": {"Type": "Fail", "Error": "OutOfDisks", "Cause": "none left in this zone"}}
    stack.create(driven_by_machine(handler, states), {"DisableRollback": True})
    stack.expect("CREATE_FAILED")
    assert "OutOfDisks" in stack.failures
    assert "none left in this zone" in stack.failures


def test_a_time_out_stops_the_state_machine(cloud, stack, handler):
    states = {"Work": {"Type": "Wait", "Seconds": 3000, "End": True}}
    timeouts = {"Timeouts": {"Create": "40s", "Delete": "20s"}}
    stack.create(driven_by_machine(handler, states, Longhaul=timeouts), {"DisableRollback": True})
    stack.expect("CREATE_FAILED")

    def statuses():
        machine = stack.physical_id("Machine")
        runs = cloud.client("stepfunctions").list_executions(stateMachineArn=machine)
        return [run["status"] for run in runs["executions"]]

    assert "40s" in stack.failures
    wait_for("the execution to be stopped", lambda: statuses() == ["ABORTED"])


def call_back(cloud, url, body, method="PUT"):
    """PUTs as cfn-response does, and returns the status."""
    if cloud.emulated:
        assert url.startswith(cloud.variables["LONGHAUL_EMULATOR_TLS_URL"])
    trust = ssl.create_default_context(cafile=cloud.variables.get("LONGHAUL_EMULATOR_CA"))
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": ""}, method=method
    )
    try:
        with urllib.request.urlopen(request, context=trust, timeout=120) as response:
            return response.status
    except urllib.error.HTTPError as refusal:
        return refusal.code


def success(id, endpoint):
    return {"Status": "SUCCESS", "PhysicalResourceId": id, "Data": {"Endpoint": endpoint}}


def driven_by_callback(handler, function=None, **resources):
    db = handler.resource(**long_running({"Callback": function or handler.arns["Classic"]}))
    return transformed(Db=db, outputs=OUTPUTS, **resources)


def test_whoever_is_handed_the_callback_url_ends_the_work(cloud, stack, handler):
    stack.create(driven_by_callback(handler))
    call = handler.wait_for_call("classic")
    outlast_service_timeout(stack, call)

    assert call_back(cloud, call.event["ResponseURL"], success("approved", "by hand")) == 200
    assert stack.expect("CREATE_COMPLETE").outputs == {"Id": "approved", "Endpoint": "by hand"}


def test_only_the_first_valid_callback_counts(cloud, stack, handler):
    stack.create(driven_by_callback(handler))
    url = handler.wait_for_call("classic").event["ResponseURL"]
    mistyped = url[:-1] + ("1" if url.endswith("0") else "0")

    assert call_back(cloud, mistyped, success("wrong", "wrong")) == 404
    assert call_back(cloud, url, success("large", "x" * 1_000_000)) == 413
    assert call_back(cloud, url, {"Status": "DONE"}) == 400
    assert call_back(cloud, url, success("first", "first")) == 200
    call_back(cloud, url, success("second", "second"))
    assert stack.expect("CREATE_COMPLETE").outputs == {"Id": "first", "Endpoint": "first"}


def test_a_malformed_callback_is_shown_at_once_and_can_be_corrected(
    cloud, stack, handler, longhaul
):
    stack.create(driven_by_callback(handler))
    call = handler.wait_for_call("classic")
    url = call.event["ResponseURL"]

    def shown():
        return json.loads(longhaul("show", call.longhaul["OperationId"], "--json").stdout)

    wait_for("the function to return", lambda: shown()["ConfiguredAt"])
    assert call_back(cloud, url, {"Status": "DONE"}) == 400
    # Unless the callback wakes it, the mailbox is next read in two minutes.
    error = wait_for("the callback's error", lambda: shown()["LastError"], seconds=60)
    assert "malformed callback" in error
    assert '"Status"' in error
    assert call_back(cloud, url, success("posted", "here"), method="POST") == 405
    wait_for("the POST's error", lambda: "with PUT" in shown()["LastError"], seconds=60)

    assert call_back(cloud, url, success("corrected", "here")) == 200
    assert stack.expect("CREATE_COMPLETE").outputs == {"Id": "corrected", "Endpoint": "here"}


def test_a_callback_after_the_deadline_changes_nothing(cloud, stack, handler, longhaul):
    settings = {"Callback": handler.arns["Classic"], "Timeouts": {"Create": "40s", "Delete": "20s"}}
    stack.create(template(Db=handler.resource(Longhaul=settings)), {"DisableRollback": True})
    call = handler.wait_for_call("classic")
    stack.expect("CREATE_FAILED")

    call_back(cloud, call.event["ResponseURL"], success("late", "late"))
    shown = longhaul("show", call.longhaul["OperationId"], "--json")
    assert json.loads(shown.stdout)["Status"] == "FAILED"


CRHELPER_FUNCTION = """
import time
from crhelper import CfnResource

helper = CfnResource(sleep_on_delete=0)

@helper.create
def create(event, context):
    time.sleep(int(event["ResourceProperties"]["ServiceTimeout"]) + 5)
    helper.Data["Endpoint"] = "classic.example"
    return "made-by-crhelper"

@helper.delete
def delete(event, context):
    assert event["PhysicalResourceId"] == "made-by-crhelper"

def handler(event, context):
    helper(event, context)
"""


def test_an_unmodified_crhelper_function_outlasts_the_service_timeout(
    cloud, stack, handler, tmp_path
):
    shutil.copytree(Path(crhelper.__file__).parent, tmp_path / "code" / "crhelper")
    (tmp_path / "code" / "index.py").write_text(CRHELPER_FUNCTION)
    function = {"Runtime": "python3.13", "Handler": "index.handler", "Timeout": 300}
    source = driven_by_callback(
        handler,
        get_att("Function", "Arn"),
        Function={
            "Type": "AWS::Serverless::Function",
            "Properties": function | {"CodeUri": "code"},
        },
    )
    source["Transform"] = ["Longhaul", "AWS::Serverless-2016-10-31"]
    (tmp_path / "template.json").write_text(json.dumps(source))

    stack.create(package(cloud, tmp_path / "template.json")).expect("CREATE_COMPLETE")
    assert stack.outputs == {"Id": "made-by-crhelper", "Endpoint": "classic.example"}
    stack.delete().expect("DELETE_COMPLETE")


ADOPT = {"Adopt": {"Id": "db-of-old", "Data": {"Endpoint": "old.example"}}}


def test_an_adopted_resource_is_managed_like_any_other_once_adopt_is_dropped(stack, handler):
    def version(size, **settings):
        db = handler.resource(Name="db-of-old", Size=size, Longhaul=settings)
        return template(Db=db, outputs=OUTPUTS)

    stack.create(version("small", **ADOPT)).expect("CREATE_COMPLETE")
    stack.update(version("small")).expect("UPDATE_COMPLETE")
    assert stack.outputs == {"Id": "db-of-old", "Endpoint": "old.example"}
    assert handler.calls() == []

    stack.update(version("large")).expect("UPDATE_COMPLETE").delete().expect("DELETE_COMPLETE")
    assert handler.history() == [("Update", "db-of-old"), ("Delete", "db-of-old")]


def test_an_adoption_that_is_rolled_back_deletes_nothing(stack, handler):
    failing = handler.resource(Longhaul={"Typo": "fails at once"}) | {"DependsOn": "Db"}
    stack.create(template(Db=handler.resource(Longhaul=ADOPT), Later=failing))
    stack.expect("ROLLBACK_COMPLETE")

    assert ("Db", "DELETE_COMPLETE") in [(e.resource, e.status) for e in stack.events]
    assert handler.calls() == []


def test_on_cancel_is_called_once_on_a_time_out(backend, stack, handler):
    handler.hold("Create")
    settings = {"OnCancel": handler.arns["OnCancel"], "Timeouts": {"Create": "20s"}}
    stack.create(template(Db=handler.resource(Longhaul=settings))).expect("ROLLBACK_COMPLETE")
    handler.wait_for_call("on_cancel")
    wait_until_idle(backend, stack)

    [cancel], [create] = handler.calls("on_cancel"), handler.calls(type="Create")
    assert (cancel.type, cancel.id, cancel.longhaul["Cause"]) == ("Create", "db-1", "TimedOut")
    assert cancel.longhaul["Token"] == str(uuid.UUID(create.longhaul["Token"]))

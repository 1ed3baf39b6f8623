"""One test for each point on which AWS's documentation is silent.

Longhaul must be right whichever way a point falls, so that is what each test asserts. What AWS did
is printed at the end of the run. The emulator runs those that it can, to test the tests.
"""

import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import pytest
from botocore.exceptions import ClientError

from harness.stacks import Stack
from support.handlers import Handler
from support.observe import outlast_service_timeout, wait_until_idle
from support.templates import (
    get_att,
    long_running,
    ref,
    ssm_parameter,
    state_machine,
    template,
    transformed,
    wait_pair,
)


@pytest.fixture
def bare(handler):
    """Makes resources that CloudFormation sends straight to a recording function.

    It first PUTs `SignalBytes` of data to `Handle`, where those are set.
    """

    @handler.classic
    def _(event):
        import json
        import time
        import urllib.request

        def put(url, body):
            headers = {"Content-Type": ""}
            request = urllib.request.Request(url, json.dumps(body).encode(), headers, method="PUT")
            urllib.request.urlopen(request, timeout=30).close()

        properties = event["ResourceProperties"]
        if "Handle" in properties and event["RequestType"] == "Create":
            data = "x" * int(properties["SignalBytes"])
            signal = {"Status": "SUCCESS", "UniqueId": "one", "Reason": "done", "Data": data}
            put(properties["Handle"], signal)
        time.sleep(int(properties.get("Sleep", 0)))
        answer = {key: event[key] for key in ("StackId", "RequestId", "LogicalResourceId")}
        put(event["ResponseURL"], answer | {"Status": "SUCCESS", "PhysicalResourceId": "bare"})

    def resource(**properties):
        properties = {"ServiceToken": handler.arns["Classic"], "ServiceTimeout": 120} | properties
        return {"Type": "Custom::Bare", "Properties": properties}

    return resource


def calls_since(handler, count):
    return [
        f"{call.type} of {call.id} to {call.properties.get('Size')}"
        for call in handler.calls()[count:]
    ]


def assert_nothing_leaks(stack, handler, made):
    stack.delete().expect("DELETE_COMPLETE")
    wait_until_idle(handler.backend, stack)
    assert sorted(call.id for call in handler.calls(type="Delete")) == made


def test_what_follows_a_cancelled_update(cloud, stack, handler, finding):
    def version(size):
        at = get_att("Db", "Endpoint")
        return template(Db=handler.resource(Size=size), Later=ssm_parameter(at), outputs={"At": at})

    stack.create(version("small")).expect("CREATE_COMPLETE")
    handler.hold("Update")
    stack.update(version("large"))
    handler.wait_for_call("is_complete", "Update")
    cloud.client("cloudformation").cancel_update_stack(StackName=stack.id)
    pause = 5 if cloud.emulated else 120
    time.sleep(pause)
    finding(f"{pause} s later the stack was {stack.status}, after {calls_since(handler, 2)}")

    handler.release()
    stack.expect("UPDATE_ROLLBACK_COMPLETE")
    assert handler.calls()[-1].properties["Size"] == "small"
    assert stack.outputs == {"At": "small.example"}
    assert_nothing_leaks(stack, handler, ["db-1"])


@pytest.mark.aws_only("the emulator cannot update a stack whose update failed")
def test_a_retry_after_a_late_failure_with_rollback_disabled(stack, handler, finding):
    def version(**own):
        db = handler.resource(**long_running(**own))
        return transformed(Db=db, outputs={"At": get_att("Db", "Endpoint")})

    stack.create(version(Size="small")).expect("CREATE_COMPLETE")
    handler.hold("Update")
    stack.update(version(Size="large", Fail="IsComplete"), {"DisableRollback": True})
    stack.wait_until("Db", "UPDATE_COMPLETE")
    handler.release()
    stack.expect("UPDATE_FAILED")

    stack.update(version(Size="large"), {"DisableRollback": True}).expect("UPDATE_COMPLETE")
    retry = handler.calls()[-1]
    finding(f"the retry's old properties had the size {retry.old_properties['Size']}")
    assert stack.outputs == {"At": "large.example"}
    assert_nothing_leaks(stack, handler, ["db-1"])


def test_whether_a_reverse_update_follows_a_replacement(stack, handler, finding):
    def version(name, **others):
        return template(Db=handler.resource(Name=name), outputs={"Id": ref("Db")}, **others)

    stack.create(version("blue")).expect("CREATE_COMPLETE")
    failing = handler.resource(Longhaul={"Typo": "fails at once"}) | {"DependsOn": "Db"}
    stack.update(version("green", Later=failing)).expect("UPDATE_ROLLBACK_COMPLETE")
    finding(f"Db's events were {[e.status for e in stack.events if e.resource == 'Db']}")

    assert stack.outputs == {"Id": "blue"}
    assert [call.id for call in handler.calls(type="Delete")] == ["green"]
    assert_nothing_leaks(stack, handler, ["blue", "green"])


def test_the_hosts_of_this_partition_are_accepted(cloud, stack, handler, bare, finding):
    db = handler.resource(**long_running({"WaitHandle": ref("Handle1")}))
    stack.create(template(Bare=bare(Seen=ref("Handle1")), Db=db, **wait_pair(1)))
    call = handler.wait_for_call("classic")
    urls = call.event["ResponseURL"], call.properties["Seen"]
    finding(f"in {cloud.region} they are {[urlsplit(url).hostname for url in urls]}")
    stack.expect("CREATE_COMPLETE")


def life_of(url: str, seen_at: float) -> str:
    query = dict(parse_qsl(urlsplit(url).query))
    token = "a" if "x-amz-security-token" in map(str.lower, query) else "no"
    if "X-Amz-Expires" in query:
        return f"lives {query['X-Amz-Expires']} s, and has {token} session token"
    if "Expires" in query:
        return f"had {int(query['Expires']) - seen_at:.0f} s left, and has {token} session token"
    return "states no expiry"


def test_twelve_hours_fit_the_life_of_a_handle(
    stack: Stack, handler: Handler, bare: Any, finding: Callable[[str], None]
) -> None:
    settings = {"WaitHandle": ref("Handle1"), "Timeouts": {"Create": "12h"}}
    resources = wait_pair(1) | {"Bare": bare(Seen=ref("Handle1"))}
    resources["Wait1"]["Properties"]["Timeout"] = "43200"
    db = handler.resource(Longhaul=settings) | {"DependsOn": "Bare"}
    stack.create(template(Db=db, **resources))
    seen = handler.wait_for_call("classic")
    finding(f"a handle {life_of(seen.properties['Seen'], seen.at)}")

    stack.expect("CREATE_COMPLETE")
    (create,) = handler.calls()
    allowed = datetime.fromisoformat(create.event["Longhaul"]["Deadline"]).timestamp() - create.at
    finding(f"a timeout of 12h left the handler {allowed:.0f} s")
    assert allowed > 11 * 3600 + 50 * 60


def test_a_signal_counts_though_sent_before_its_wait_condition_exists(stack, bare):
    early = bare(Handle=ref("Handle1"), SignalBytes=1, Sleep=20)
    stack.create(template(Db=early, **wait_pair(1))).expect("CREATE_COMPLETE", seconds=300)


def test_the_largest_signal(new_stack, bare, finding):
    stacks = {}
    for size in (4_096, 16_384, 65_536, 262_144):
        pair = wait_pair(1)
        pair["Wait1"]["Properties"]["Timeout"] = "120"
        db = bare(Handle=ref("Handle1"), SignalBytes=size)
        stacks[size] = new_stack().create(template(Db=db, **pair))
    accepted = [size for size, stack in stacks.items() if stack.settle() == "CREATE_COMPLETE"]

    finding(f"of {list(stacks)} bytes of Data, it took {accepted}")
    assert 4_096 in accepted, "Longhaul sends signals of up to this size"


def test_whether_express_mode_waits_for_a_wait_condition(stack, handler, finding):
    handler.hold("Create")
    db = handler.resource(**long_running(Size="small"))
    source = transformed(Db=db, outputs={"At": get_att("Db", "Endpoint")})
    stack.create(source, {"DeploymentConfig": {"Mode": "EXPRESS"}})
    stack.wait_until("Db", "CREATE_COMPLETE")
    time.sleep(30)
    finding(f"while the job ran, the last event was {stack.events[-1]}")
    assert stack.status != "CREATE_COMPLETE"

    handler.release()
    assert stack.expect("CREATE_COMPLETE").outputs == {"At": "small.example"}


def rotating_ids(stack):
    found = stack.cloud.client("cloudformation").describe_stack_resources(StackName=stack.id)
    names = (resource["LogicalResourceId"] for resource in found["StackResources"])
    return {name for name in names if re.match("Db(Handle|Wait)", name)}


@pytest.mark.aws_only("the emulator runs no macros")
@pytest.mark.parametrize("kind", ["NoEcho", "SSM"])
def test_the_macro_waits_for_a_change_that_it_may_not_see(
    cloud, new_stack, handler, name, finding, kind
):
    holder, stack = new_stack(), new_stack()

    def stored(value):
        return template(Value=ssm_parameter(value), outputs={"Name": ref("Value")})

    holder.create(stored("small")).expect("CREATE_COMPLETE")
    declaration, values = {
        "NoEcho": ({"Type": "String", "NoEcho": True}, ["small", "large"]),
        "SSM": ({"Type": "AWS::SSM::Parameter::Value<String>"}, [holder.outputs["Name"]] * 2),
    }[kind]
    db = handler.resource(**long_running(Size=ref("Size")))
    # Under the sandbox's own macro name, the template goes to CloudFormation as it is.
    source = template(transform=handler.backend.name, Db=db) | {"Parameters": {"Size": declaration}}
    stack.create(source, Size=values[0]).expect("CREATE_COMPLETE")
    before = rotating_ids(stack)

    holder.update(stored("large")).expect("UPDATE_COMPLETE")
    handler.hold("Update")
    stack.update(source, Size=values[1])
    update = handler.wait_for_call(type="Update")
    outlast_service_timeout(stack, update)
    handler.release()
    stack.expect("UPDATE_COMPLETE")
    assert update.properties["Size"] == "large"
    assert len(before) == 2
    assert rotating_ids(stack).isdisjoint(before)
    finding(
        f"a macro is shown {shown_to_a_macro(new_stack(), name + kind, declaration, values[1])}"
    )


ECHO = """
def handler(event, context):
    fragment = event["fragment"]
    fragment["Outputs"] = {"Shown": {"Value": repr(event["templateParameterValues"])}}
    return {"requestId": event["requestId"], "status": "success", "fragment": fragment}
"""


def shown_to_a_macro(stack, macro, declaration, value):
    function = {"Runtime": "python3.13", "Handler": "index.handler", "InlineCode": ECHO}
    properties = {"Name": macro, "FunctionName": get_att("Function", "Arn")}
    definition = template(
        transform="AWS::Serverless-2016-10-31",
        Function={"Type": "AWS::Serverless::Function", "Properties": function},
        Macro={"Type": "AWS::CloudFormation::Macro", "Properties": properties},
    )
    Stack(stack.cloud, f"{stack.name}-macro").create(definition).expect("CREATE_COMPLETE")
    user = template(transform=macro, Anything=ssm_parameter("x"))
    stack.create(user | {"Parameters": {"Size": declaration}}, Size=value)
    return stack.expect("CREATE_COMPLETE").outputs["Shown"]


def test_an_update_keeps_the_order_of_a_chain_through_an_unchanged_resource(stack, handler, bare):
    """`Limits` relies on this."""

    def version(number):
        return template(
            Zebra=bare(Version=number, Sleep=15),
            Middle=bare() | {"DependsOn": "Zebra"},
            Aardvark=bare(Version=number) | {"DependsOn": "Middle"},
        )

    stack.create(version(1)).expect("CREATE_COMPLETE").update(version(2)).expect("UPDATE_COMPLETE")
    first, second = handler.calls("classic", "Update")
    assert [call.event["LogicalResourceId"] for call in (first, second)] == ["Zebra", "Aardvark"]
    assert second.at - first.at >= 15


@pytest.mark.aws_only("the emulator ignores references in Metadata")
def test_a_reference_in_metadata_gives_an_order(stack, handler, bare):
    """The transform relies on this for resources that have a condition."""
    after = {"Longhaul": {"After": {"Zebra": {"Fn::If": ["Always", ref("Zebra"), ""]}}}}
    source = template(
        Zebra=bare(Sleep=15) | {"Condition": "Always"}, Aardvark=bare() | {"Metadata": after}
    )
    stack.create(source | {"Conditions": {"Always": {"Fn::Equals": ["a", "a"]}}})
    stack.expect("CREATE_COMPLETE")
    first, second = handler.calls("classic", "Create")
    assert [call.event["LogicalResourceId"] for call in (first, second)] == ["Zebra", "Aardvark"]
    assert second.at - first.at >= 15


def test_a_dependency_whose_condition_is_false(new_stack, handler, finding):
    never = {"Conditions": {"Never": {"Fn::Equals": ["a", "b"]}}}
    absent = ssm_parameter("absent", Condition="Never")
    limited = transformed(First=ssm_parameter("1"), Second=absent, Third=ssm_parameter("3")) | {
        "Metadata": {"Longhaul": {"Limits": {"AWS::SSM::Parameter": 1}}}
    }
    new_stack().create(limited | never).expect("CREATE_COMPLETE")

    by_hand = template(Absent=absent, Dependent=ssm_parameter("x", DependsOn="Absent"))
    try:
        stack = new_stack().create(by_hand | never)
    except ClientError as refusal:
        finding(f"a DependsOn on it is refused: {refusal}")
    else:
        finding(f"with a DependsOn on it, the stack is {stack.settle()}")


CANNOT_SEE_TAGS = pytest.mark.aws_only("the emulator's IAM does not see these tags")


@pytest.mark.parametrize("qualifier", ["Alias", "Version"])
@pytest.mark.parametrize("tagged", [True, pytest.param(False, marks=CANNOT_SEE_TAGS)])
def test_the_tag_decides_for_an_alias_or_a_version_too(stack, handler, qualifier, tagged):
    function = {
        "Runtime": "python3.13",
        "Handler": "index.handler",
        "InlineCode": "def handler(event, context): return {}",
        "AutoPublishAlias": "live",
        "Tags": {"longhaul": handler.backend.name} if tagged else {},
    }
    settings = {"OnEvent": ref(f"Function.{qualifier}"), "IsComplete": None}
    stack.create(
        template(
            transform="AWS::Serverless-2016-10-31",
            Function={"Type": "AWS::Serverless::Function", "Properties": function},
            Db=handler.resource(Longhaul=settings),
        )
    )
    stack.expect("CREATE_COMPLETE" if tagged else "ROLLBACK_COMPLETE")
    assert tagged or "missing or untagged" in stack.failures


@CANNOT_SEE_TAGS
def test_an_untagged_state_machine_is_refused(stack, handler):
    db = handler.resource(Longhaul={"StateMachine": ref("Machine")})
    stack.create(template(Db=db, **state_machine({"Done": {"Type": "Succeed"}})))
    assert "missing or untagged" in stack.expect("ROLLBACK_COMPLETE").failures

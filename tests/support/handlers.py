"""The tests' side of the handlers in `scripted.py`."""

import ast
import inspect
import json
import secrets
import textwrap
import zlib
from dataclasses import dataclass
from pathlib import Path

from harness.stacks import Stack
from harness.waiting import wait_for

PHASES = ("Create", "Update", "Rollback", "Delete")


def handlers_template(backend):
    def function(part, tagged=True):
        return {
            "Type": "AWS::Serverless::Function",
            "Properties": {
                "Runtime": "python3.13",
                "Handler": "index.handle",
                "InlineCode": Path(__file__).with_name("scripted.py").read_text(),
                "Timeout": 90,
                "MemorySize": 256,
                "Environment": {"Variables": {"PART": part, "TABLE": {"Ref": "Table"}}},
                "Policies": [{"DynamoDBCrudPolicy": {"TableName": {"Ref": "Table"}}}],
                "Tags": {"longhaul": backend.name} if tagged else {},
            },
        }

    functions = {
        "OnEvent": function("on_event"),
        "IsComplete": function("is_complete"),
        "OnCancel": function("on_cancel"),
        "Classic": function("classic"),
        "Untagged": function("on_event", tagged=False),
    }
    keys = {"test": "HASH", "item": "RANGE"}
    table = {
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": [{"AttributeName": k, "AttributeType": "S"} for k in keys],
        "KeySchema": [{"AttributeName": k, "KeyType": kind} for k, kind in keys.items()],
    }
    return {
        "Transform": "AWS::Serverless-2016-10-31",
        "Resources": functions | {"Table": {"Type": "AWS::DynamoDB::Table", "Properties": table}},
        "Outputs": {name: {"Value": {"Fn::GetAtt": [name, "Arn"]}} for name in functions}
        | {"Table": {"Value": {"Ref": "Table"}}},
    }


def deploy_handlers(backend):
    stack = Stack(backend.cloud, f"{backend.name}-handlers-{secrets.token_hex(3)}")
    return stack.create(handlers_template(backend)).expect("CREATE_COMPLETE").outputs


@dataclass(frozen=True)
class Call:
    part: str
    at: float
    event: dict

    @property
    def type(self):
        return self.event["RequestType"]

    @property
    def id(self):
        return self.event.get("PhysicalResourceId")

    @property
    def properties(self):
        return self.event["ResourceProperties"]

    @property
    def old_properties(self):
        return self.event["OldResourceProperties"]

    @property
    def longhaul(self):
        return self.event["Longhaul"]


class Handler:
    """One test's handlers.

    Unless a script says otherwise, `OnEvent` names the resource after its property `Name` (`db-1`
    without one), and `IsComplete` is done at once, with the attribute `Endpoint`, which is
    `<Size>.example`. The property `Fail`, set to `OnEvent` or `IsComplete`, makes that one raise.
    """

    def __init__(self, backend, arns, test):
        self.backend = backend
        self.arns = arns
        self._table = backend.cloud.client("dynamodb")
        self._test = {"S": test}

    def properties(self, Longhaul=None, **own):
        """A resource's properties. A setting of None is left out, and so are `OnEvent` and
        `IsComplete` where another driver is named."""
        settings = Longhaul or {}
        if not {"StateMachine", "Callback"} & settings.keys():
            settings = {name: self.arns[name] for name in ("OnEvent", "IsComplete")} | settings
        settings = {name: value for name, value in settings.items() if value is not None}
        return {"ServiceToken": self.backend.service_token, "Longhaul": settings, **own}

    def resource(self, **properties):
        return {"Type": "Custom::Db", "Properties": self.properties(**properties)}

    def on_event(self, script):
        """A decorator. Only the function's source travels, so it can use nothing around it."""
        self._script("on_event", script)

    def is_complete(self, script):
        self._script("is_complete", script)

    def classic(self, script):
        self._script("classic", script)

    def hold(self, *phases):
        """Until they are released, `IsComplete` says no to these of `PHASES`."""
        for phase in phases:
            self._order(f"hold{phase}", {"BOOL": True})

    def release(self, *phases):
        for phase in phases or PHASES:
            self._order(f"hold{phase}", None)

    def calls(self, part="on_event", type=None):
        """The calls of `on_event`, `is_complete`, `on_cancel` or `classic`, oldest first."""
        pages = self._table.get_paginator("query").paginate(
            TableName=self.arns["Table"],
            KeyConditionExpression="test = :test AND begins_with(#item, :call)",
            ExpressionAttributeNames={"#item": "item"},
            ExpressionAttributeValues={":test": self._test, ":call": {"S": "call#"}},
            ConsistentRead=True,
        )
        calls = (Call(**json.loads(zlib.decompress(i["call"]["B"]))) for i in pages.search("Items"))
        return [call for call in calls if call.part == part and type in (None, call.type)]

    def history(self, part="on_event"):
        """Each call's request type and physical ID."""
        return [(call.type, call.id) for call in self.calls(part)]

    def wait_for_call(self, part="on_event", type=None, number=1):
        """Waits for that many such calls, and returns the last of them."""
        found = wait_for(f"call {number} of {part}", lambda: self.calls(part, type)[number - 1 :])
        return found[0]

    def _script(self, part, script):
        assert not script.__closure__, "a script cannot use the test's variables"
        tree = ast.parse(textwrap.dedent(inspect.getsource(script)))
        tree.body[0].name, tree.body[0].decorator_list = "script", []
        self._order(part, {"S": ast.unparse(tree)})

    def _order(self, name, value):
        change = {"UpdateExpression": "REMOVE #name"}
        if value is not None:
            change = {
                "UpdateExpression": "SET #name = :value",
                "ExpressionAttributeValues": {":value": value},
            }
        self._table.update_item(
            TableName=self.arns["Table"],
            Key={"test": self._test, "item": {"S": "orders"}},
            ExpressionAttributeNames={"#name": name},
            **change,
        )

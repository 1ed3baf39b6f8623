"""Seeded SAM templates whose resources name each other, and what SAM generates, at random."""

import random
from collections.abc import Callable

from harness import Json

CONDITIONS = ["Blue", "Green"]
DONE = {"StartAt": "Done", "States": {"Done": {"Type": "Succeed"}}}
SERVERLESS = ["Function"] * 4 + ["StateMachine"] * 2 + ["Connector"] * 3
SERVERLESS += ["Api", "HttpApi", "WebSocketApi", "GraphQLApi"]
SERVERLESS += ["SimpleTable", "LayerVersion", "Application"]
NATIVE = {
    "Queue": "AWS::SQS::Queue",
    "Topic": "AWS::SNS::Topic",
    "Bucket": "AWS::S3::Bucket",
    "Pool": "AWS::Cognito::UserPool",
    "Mapping": "AWS::Lambda::EventSourceMapping",
    "Job": "Custom::Job",
}
# For each kind of source, the destinations that SAM has a profile for, and a permission.
CONNECTIONS = {
    "Function": (["Function", "StateMachine", "Queue", "Topic", "Bucket", "SimpleTable"], "Write"),
    "StateMachine": (["Function", "StateMachine", "StateMachine", "Queue"], "Write"),
    "Queue": (["Function"], "Read"),
    "SimpleTable": (["Function"], "Read"),
    "Topic": (["Function", "Queue"], "Write"),
    "Bucket": (["Function"], "Write"),
    "Api": (["Function"], "Write"),
}
GENERATED = {
    "Function": ["Role", ".Alias", ".Version", "Aliaslive", "Url"],
    "StateMachine": ["Role"],
    "Api": [".Stage", "liveStage", ".UsagePlan"],
    "HttpApi": [".Stage"],
    "WebSocketApi": ["DefaultStage"],
    "GraphQLApi": ["Schema", "CodeLambdaDataSource"],
    "Connector": ["Policy"],
}


class Generator:
    """Some of its templates are invalid, or circular as written. SAM's translator tells which."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        kinds = self.random.choices([*SERVERLESS, *NATIVE, "Queue"], k=self.random.randint(4, 9))
        # The first letter keeps the order of names apart from the order of dependencies.
        self.kinds = {
            f"{self.random.choice('ABCDE')}{k}{kind}": kind for k, kind in enumerate(kinds)
        }
        # SAM drops the condition of a WebSocketApi.
        self.conditions = {
            name: self.random.choice(CONDITIONS)
            for name, kind in self.kinds.items()
            if self.chance(0.15) and kind != "WebSocketApi"
        }
        self.current = ""

    def template(self) -> Json:
        patterns = ["*", "AWS::Serverless::*", "AWS::Serverless::StateMachine", "AWS::S*"]
        limits = {self.random.choice(patterns): self.random.choice([1, 1, 2]) for _ in range(2)}
        return {
            "Transform": ["Longhaul", "AWS::Serverless-2016-10-31"],
            "Metadata": {"Longhaul": {"Limits": limits}},
            "Conditions": {name: {"Fn::Equals": [name, "on"]} for name in CONDITIONS},
            "Resources": {name: self.resource(name) for name in self.kinds},
        }

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *kinds: str) -> str | None:
        """Another resource that exists whenever the current one does."""
        names = [
            name
            for name, kind in self.kinds.items()
            if name != self.current
            and (kind in kinds or not kinds)
            and self.conditions.get(name) in (None, self.conditions.get(self.current))
        ]
        return self.random.choice(names) if names else None

    def value(self) -> Json | str:
        name = self.pick()
        if name is None or self.chance(0.6):
            return "arn:aws:sqs:eu-west-1:123456789012:fixed"
        suffixes = GENERATED.get(self.kinds[name], [])
        if self.kinds[name] == "Connector" or (suffixes and self.chance(0.5)):
            name += self.random.choice(suffixes)
        return {"Ref": name}

    def arn(self, *kinds: str) -> Json | str:
        name = self.pick(*kinds)
        return {"Fn::GetAtt": [name, "Arn"]} if name else self.value()

    def some(self, **makers: Callable[[], object]) -> Json:
        return {key: make() for key, make in makers.items() if self.chance(0.35)}

    def resource(self, name: str) -> Json:
        self.current, kind = name, self.kinds[name]
        if kind == "Connector":
            source = self.pick(*CONNECTIONS)
            connection = self.connection(source)
            if connection is None:
                self.kinds[name] = "Topic"
                return self.resource(name)
            properties = {"Source": {"Id": source}, **connection}
        else:
            properties = self.properties(kind)
        resource = {"Type": NATIVE.get(kind, f"AWS::Serverless::{kind}"), "Properties": properties}
        if name in self.conditions:
            resource["Condition"] = self.conditions[name]
        if self.chance(0.15) and (earlier := self.pick()):
            resource["DependsOn"] = [earlier]
        if name not in self.conditions and self.chance(0.4) and (own := self.connection(name)):
            resource["Connectors"] = {"May": {"Properties": own}}
        return resource

    def connection(self, source: str | None) -> Json | None:
        kinds, permission = CONNECTIONS.get(self.kinds.get(source or "", ""), (["none"], ""))
        destination = self.pick(*kinds)
        if destination in (None, source):
            return None
        permissions = ["Read", "Write"] if self.kinds[source or ""] == "Queue" else [permission]
        return {"Destination": {"Id": destination}, "Permissions": permissions}

    def properties(self, kind: str) -> Json:
        value = self.value
        log = lambda: {"DestinationArn": value(), "Format": "$context.requestId"}  # noqa: E731
        match kind:
            case "Function":
                return self.function()
            case "StateMachine":
                return {"Definition": DONE} | self.some(
                    DefinitionSubstitutions=lambda: {"Target": value()},
                    Policies=lambda: [{"SQSPollerPolicy": {"QueueName": value()}}],
                    Events=lambda: self.events(["Api", "Schedule"]),
                )
            case "Api":
                plan = {"CreateUsagePlan": self.random.choice(["PER_API", "SHARED"])}
                return {"StageName": "live", "Auth": {"UsagePlan": plan}} | self.some(
                    Variables=lambda: {"Target": value()}, AccessLogSetting=log, Name=value
                )
            case "HttpApi":
                return self.some(StageVariables=lambda: {"Target": value()}, AccessLogSettings=log)
            case "WebSocketApi":
                routes = {"$default": {"FunctionArn": self.arn("Function")}}
                return {"RouteSelectionExpression": "$request.body.action", "Routes": routes}
            case "GraphQLApi":
                authorizer = {"AuthorizerUri": self.arn("Function")}
                by_function = {"Type": "AWS_LAMBDA", "LambdaAuthorizer": authorizer}
                return {
                    "Auth": by_function if self.chance(0.3) else {"Type": "AWS_IAM"},
                    "SchemaInline": "type Query { count: Int }",
                    "DataSources": {"Lambda": {"Code": {"FunctionArn": self.arn("Function")}}},
                }
            case "SimpleTable":
                return {"TableName": value()}
            case "LayerVersion":
                return {"ContentUri": "s3://code/layer.zip", "Description": value()}
            case "Application":
                return {"Location": "https://code.example/app.yaml", "Parameters": {"In": value()}}
            case "Mapping":
                return {"FunctionName": self.arn("Function"), "EventSourceArn": self.arn("Queue")}
            case "Job":
                settings = {"OnEvent": self.arn("Function"), "Timeouts": {"Create": "2h"}}
                return {"ServiceToken": "token", "Longhaul": settings, "Input": value()}
            case _:
                return {"Name": value()}

    def function(self) -> Json:
        value = self.value
        return {
            "Runtime": "python3.12",
            "Handler": "index.main",
            "CodeUri": "s3://code/function.zip",
            "AutoPublishAlias": "live",
            "FunctionUrlConfig": {"AuthType": "AWS_IAM"},
        } | self.some(
            Environment=lambda: {"Variables": {"TARGET": value()}},
            Policies=lambda: [{"SQSPollerPolicy": {"QueueName": value()}}],
            DeadLetterQueue=lambda: {"Type": "SQS", "TargetArn": value()},
            DeploymentPreference=lambda: {"Type": "AllAtOnce", "Alarms": [value()]},
            EventInvokeConfig=lambda: {
                "DestinationConfig": {"OnFailure": {"Type": "SQS", "Destination": value()}}
            },
            Events=lambda: self.events(
                ["Api", "HttpApi", "S3", "Cognito", "SQS", "SNS", "Kinesis"]
            ),
        )

    def events(self, kinds: list[str]) -> Json:
        return {f"On{kind}": self.event(kind) for kind in self.random.sample(kinds, 2)}

    def event(self, kind: str) -> Json:
        route = {"Path": f"/{self.current}", "Method": "get"}
        properties: Json
        match kind:
            case "Api" | "HttpApi":
                key, api = "RestApiId" if kind == "Api" else "ApiId", self.pick(kind)
                properties = route | ({key: {"Ref": api}} if api else {})
            case "S3" if bucket := self.pick("Bucket"):
                properties = {"Bucket": {"Ref": bucket}, "Events": "s3:ObjectCreated:*"}
            case "Cognito" if pool := self.pick("Pool"):
                properties = {"UserPool": {"Ref": pool}, "Trigger": "PreSignUp"}
            case "SQS":
                properties = {"Queue": self.arn("Queue")}
            case "SNS":
                properties = {"Topic": self.arn("Topic")}
            case "Kinesis":
                failures = {"OnFailure": {"Type": "SQS", "Destination": self.value()}}
                properties = {"Stream": self.value(), "StartingPosition": "LATEST"}
                properties["DestinationConfig"] = failures
            case _:
                kind, properties = "Schedule", {"Schedule": "rate(1 hour)"}
        return {"Type": kind, "Properties": properties}

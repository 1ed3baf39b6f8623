"""Plays CloudFormation's part by invoking `start`, for what the emulator's stacks cannot do:
many resources at once, duplicate events, cancelled Creates."""

import json
import uuid
from dataclasses import dataclass, field

from harness.waiting import wait_for


@dataclass
class Inbox:
    """A URL, and the bodies that have been PUT to it."""

    url: str
    received: list = field(default_factory=list)
    refusals: list = field(default_factory=list)
    """Statuses for the next PUTs, which are then not received."""

    def answer(self, seconds=180):
        return wait_for("an answer", lambda: self.received, seconds)[0]


@dataclass
class Request:
    event: dict
    inbox: Inbox

    def answer(self, seconds=180):
        return self.inbox.answer(seconds)


def as_sent(value):
    """CloudFormation sends every scalar as a string."""
    if isinstance(value, dict):
        return {key: as_sent(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_sent(item) for item in value]
    return value if isinstance(value, str) else json.dumps(value)


class Direct:
    def __init__(self, backend, test):
        self.backend = backend
        self.origin = None
        self._test = test
        self._inboxes = {}

    def respond(self, path, body):
        inbox = self._inboxes[path]
        if inbox.refusals:
            return inbox.refusals.pop(0), {}
        inbox.received.append(body)
        return 200, {}

    def inbox(self, query=""):
        """A new URL, which also serves as a wait condition's handle."""
        # Like CloudFormation's, the path has an escape that must arrive as it is.
        path = f"/answers%7C{uuid.uuid4()}{query}"
        self._inboxes[path] = Inbox(self.origin + path)
        return self._inboxes[path]

    def stack_id(self, stack=1):
        name = f"{self._test}-direct{stack}"
        unique = uuid.uuid5(uuid.NAMESPACE_URL, name)
        return (
            f"arn:aws:cloudformation:{self.backend.cloud.region}:{'0' * 12}:stack/{name}/{unique}"
        )

    def request(self, type, properties, *, id=None, old=None, resource="Db", stack=1):
        """Makes a request without sending it."""
        inbox = self.inbox()
        event = {
            "RequestType": type,
            "RequestId": str(uuid.uuid4()),
            "ServiceToken": self.backend.service_token,
            "ResponseURL": inbox.url,
            "StackId": self.stack_id(stack),
            "LogicalResourceId": resource,
            "ResourceType": "Custom::Db",
            "ResourceProperties": as_sent(properties),
        }
        if id is not None:
            event["PhysicalResourceId"] = id
        if old is not None:
            event["OldResourceProperties"] = as_sent(old)
        return Request(event, inbox)

    def deliver(self, request):
        self.backend.cloud.client("lambda").invoke(
            FunctionName=self.backend.service_token,
            InvocationType="Event",
            Payload=json.dumps(request.event),
        )
        return request

    def send(self, type, properties, **details):
        return self.deliver(self.request(type, properties, **details))

"""A CloudFormation stack, driven through the API."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Self

from harness import HarnessError, Json
from harness.cloud import Cloud
from harness.templates import expand, needs_expanding
from harness.waiting import wait_for

LARGEST_TEMPLATE_BODY = 51_200
CAPABILITIES = ["CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"]


@dataclass(frozen=True)
class Event:
    id: str
    resource: str
    status: str
    reason: str

    def __str__(self) -> str:
        return f"{self.resource} {self.status} {self.reason}".rstrip()


class Stack:
    """`create`, `update` and `delete` return at once. `settle` and `expect` wait.

    A template with the transform `Longhaul` goes through `longhaul expand`.
    """

    def __init__(self, cloud: Cloud, name: str) -> None:
        self.cloud = cloud
        self.name = name
        # A deleted stack is found by its ID, but not by its name.
        self.id = name
        self._earlier_events: set[str] = set()

    @property
    def _api(self) -> Any:
        return self.cloud.client("cloudformation")

    def create(self, template: Json, options: Json | None = None, **parameters: str) -> Self:
        request = self._request(template, parameters) | (options or {})
        self.id = self._api.create_stack(StackName=self.name, **request)["StackId"]
        return self

    def update(self, template: Json, options: Json | None = None, **parameters: str) -> Self:
        request = self._request(template, parameters) | (options or {})
        self._forget_events()
        self._api.update_stack(StackName=self.id, **request)
        return self

    def delete(self) -> Self:
        self.id = self._describe()["StackId"]
        self._forget_events()
        self._api.delete_stack(StackName=self.id)
        wait_for(f"the delete of {self.name} to begin", lambda: self.status.startswith("DELETE"))
        return self

    @property
    def status(self) -> str:
        return str(self._describe()["StackStatus"])

    @property
    def outputs(self) -> dict[str, str]:
        return {o["OutputKey"]: o["OutputValue"] for o in self._describe().get("Outputs", [])}

    @property
    def events(self) -> list[Event]:
        """The events of the latest create, update or delete, oldest first."""
        pages = self._api.get_paginator("describe_stack_events").paginate(StackName=self.id)
        newest_first = [
            Event(
                event["EventId"],
                event["LogicalResourceId"],
                event["ResourceStatus"],
                event.get("ResourceStatusReason", ""),
            )
            for event in pages.search("StackEvents")
            if event["EventId"] not in self._earlier_events
        ]
        return newest_first[::-1]

    @property
    def failures(self) -> str:
        """The reasons of the latest operation's failed events."""
        return "\n".join(e.reason for e in self.events if e.status.endswith("_FAILED"))

    def physical_id(self, resource: str) -> str:
        found = self._api.describe_stack_resource(StackName=self.id, LogicalResourceId=resource)
        return str(found["StackResourceDetail"]["PhysicalResourceId"])

    def settle(self, seconds: float = 600) -> str:
        """Waits until nothing is in progress, and returns the status."""

        def settled() -> str | None:
            status = self.status
            return None if status.endswith("_IN_PROGRESS") else status

        return wait_for(f"{self.name} to settle", settled, seconds)

    def expect(self, status: str, seconds: float = 600) -> Self:
        """Waits until the stack has settled, and raises if it did so in another status."""
        if (actual := self.settle(seconds)) != status:
            raise HarnessError(f"{self.name} is {actual}, not {status}:\n{self.story()}")
        return self

    def wait_until(self, resource: str, status: str) -> None:
        """Waits for an event, and raises if the stack settles without it."""

        def happened() -> bool:
            over = not self.status.endswith("_IN_PROGRESS")
            found = any((e.resource, e.status) == (resource, status) for e in self.events)
            if over and not found:
                raise HarnessError(f"{resource} never was {status}:\n{self.story()}")
            return found

        wait_for(f"{resource} to be {status}", happened, 600)

    def story(self) -> str:
        return "\n".join(f"  {event}" for event in self.events)

    def _describe(self) -> Json:
        described: Json = self._api.describe_stacks(StackName=self.id)["Stacks"][0]
        return described

    def _forget_events(self) -> None:
        self._earlier_events.update(event.id for event in self.events)

    def _request(self, template: Json, parameters: dict[str, str]) -> Json:
        if needs_expanding(template):
            template = expand(self.cloud, template, parameters)
        values = [{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()]
        request: Json = {"Parameters": values, "Capabilities": CAPABILITIES}
        body = json.dumps(template)
        if len(body) <= LARGEST_TEMPLATE_BODY:
            return request | {"TemplateBody": body}
        s3, key = self.cloud.client("s3"), hashlib.sha256(body.encode()).hexdigest()
        s3.put_object(Bucket=self.cloud.bucket, Key=key, Body=body)
        return request | {"TemplateURL": f"{s3.meta.endpoint_url}/{self.cloud.bucket}/{key}"}

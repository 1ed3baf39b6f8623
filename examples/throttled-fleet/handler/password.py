"""A random SecureString parameter, which CloudFormation cannot create by itself."""

from __future__ import annotations

import secrets
from contextlib import suppress
from typing import TYPE_CHECKING

import boto3

if TYPE_CHECKING:  # `longhaul types python` prints this module.
    from longhaul_types import Event, OnEventResult

ssm = boto3.client("ssm")


def on_event(event: Event, context: object) -> OnEventResult:
    name, current = event["ResourceProperties"]["Name"], event.get("PhysicalResourceId", "")
    if event["RequestType"] == "Delete":
        # After a Create that was cut short, such as between throttled calls, the ID is no name.
        with suppress(ssm.exceptions.ParameterNotFound):
            ssm.delete_parameter(Name=current if current.startswith("/") else name)
        return {}
    if name != current:
        password = secrets.token_urlsafe()
        ssm.put_parameter(Name=name, Type="SecureString", Value=password, Overwrite=True)
    return {"PhysicalResourceId": name}

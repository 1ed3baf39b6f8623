"""Hands the ResponseURL to people, one of whom ends the operation."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING
from urllib.request import Request, urlopen

import boto3

if TYPE_CHECKING:  # `longhaul types python` prints this module.
    from longhaul_types import Event

MESSAGE = """Release {release} is waiting until {deadline}.

Approve: curl -X PUT -d '{{"Status": "SUCCESS"}}' '{url}'
Reject: curl -X PUT -d '{{"Status": "FAILED", "Reason": "rejected"}}' '{url}'
"""


def handler(event: Event, context: object) -> None:
    url, properties = event["ResponseURL"], event["ResourceProperties"]
    if event["RequestType"] == "Delete" or event["Longhaul"]["IsRollback"]:
        urlopen(Request(url, json.dumps({"Status": "SUCCESS"}).encode(), method="PUT")).close()
        return
    deadline = event["Longhaul"]["Deadline"]
    message = MESSAGE.format(release=properties["Release"], deadline=deadline, url=url)
    boto3.client("sns").publish(TopicArn=properties["TopicArn"], Message=message)

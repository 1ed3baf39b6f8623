"""The interface of the module that CloudFormation puts beside inline Python code."""

from __future__ import annotations

import json
from typing import Any
from urllib.request import Request, urlopen

SUCCESS = "SUCCESS"
FAILED = "FAILED"


def send(
    event: dict[str, Any],
    context: Any,
    responseStatus: str,
    responseData: object,
    physicalResourceId: str | None = None,
    noEcho: bool = False,
    reason: str | None = None,
) -> None:
    body = {
        "Status": responseStatus,
        "Reason": reason or "see what the function printed",
        "PhysicalResourceId": physicalResourceId or context.log_stream_name,
        "Data": responseData,
        "NoEcho": noEcho,
    }
    urlopen(Request(event["ResponseURL"], json.dumps(body).encode(), method="PUT")).close()

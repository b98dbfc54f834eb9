"""Answering CloudFormation, which waits for each custom resource until it hears."""

import json
import time
from collections.abc import Callable
from typing import Any
from urllib.request import Request, urlopen

from tidegate.errors import TidegateError
from tidegate_functions.environment import logger

# Were a resource's id to change, CloudFormation would delete the old one after the update.
_PHYSICAL_ID = "tidegate-release"
# CloudFormation takes a response of 4 KB.
_REASON_CHARS = 600
_PAUSES_SECONDS = (1, 2, 4)


def answer(request: dict[str, Any], act: Callable[[dict[str, Any]], None]) -> None:
    """A Delete always succeeds: one that fails would leave a stack that cannot be removed."""
    status, reason = "SUCCESS", ""
    try:
        act(request)
    except Exception as error:
        logger.exception("failed", resource=request["LogicalResourceId"])
        reason = str(error) if isinstance(error, TidegateError) else repr(error)
        status = "SUCCESS" if request["RequestType"] == "Delete" else "FAILED"
    body = {
        **{name: request[name] for name in ("StackId", "RequestId", "LogicalResourceId")},
        "PhysicalResourceId": request.get("PhysicalResourceId", _PHYSICAL_ID),
        "Status": status,
        "Reason": reason[:_REASON_CHARS],
    }
    _send_patiently(request["ResponseURL"], json.dumps(body).encode())


def _send_patiently(url: str, body: bytes) -> None:
    for pause in _PAUSES_SECONDS:
        try:
            return _send(url, body)
        except OSError as error:
            logger.warning("CloudFormation was not reached", error=str(error))
            time.sleep(pause)
    return _send(url, body)


def _send(url: str, body: bytes) -> None:
    # The URL is signed for an empty content type.
    with urlopen(Request(url, body, {"Content-Type": ""}, method="PUT"), timeout=10):
        pass

"""The web console: its files, and the function that serves them where the stack hosts it."""

import os
from functools import cache
from typing import Any

from tidegate_functions.console.hosted import Addresses, replies, reply

__all__ = ["handler"]

_NOT_FOUND = reply(404, {"Content-Type": "text/plain"}, "There is no such file. Reload the page.")


def handler(event: dict[str, Any], context: object) -> dict[str, Any]:
    return _replies().get(event["path"], _NOT_FOUND)


@cache
def _replies() -> dict[str, dict[str, Any]]:
    return replies(
        Addresses(
            console=os.environ["TIDEGATE_HOSTED_URL"],
            sign_in=os.environ["TIDEGATE_SIGN_IN_URL"],
            client_id=os.environ["TIDEGATE_SIGN_IN_CLIENT"],
        )
    )

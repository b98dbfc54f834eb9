"""The client of `/api/v2` that every command uses."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from tidegate.errors import AlreadyExists, Invalid, NotFound, Refused
from tidegate_cli.gateway import Gateway, Reply, Request

_ERRORS = {400: Invalid, 404: NotFound, 409: AlreadyExists, 422: Invalid}


def route(*segments: object) -> str:
    """A path in which each id stays one segment, whatever characters it has."""
    return "".join(f"/{quote(str(segment), safe='')}" for segment in segments)


class Api:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def get(self, path: str, **query: object) -> Any:
        return self._call("GET", path, query)

    def post(self, path: str, body: object) -> Any:
        return self._call("POST", path, {}, body)

    def patch(self, path: str, body: object) -> Any:
        return self._call("PATCH", path, {}, body)

    def _call(self, method: str, path: str, query: dict[str, object], body: object = None) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        reply = self._gateway.send(
            Request(
                method,
                f"/api/v2{path}?{urlencode(given, doseq=True)}",
                {"Accept": "application/json", "Content-Type": "application/json"},
                b"" if body is None else json.dumps(body).encode(),
            )
        )
        if reply.status >= 300:
            raise _ERRORS.get(reply.status, Refused)(_cause(reply))
        return json.loads(reply.body) if reply.body else None


def _cause(reply: Reply) -> str:
    """The API explains itself in `detail`. Anything else comes from what stands before it."""
    try:
        detail = json.loads(reply.body)["detail"]
    except (ValueError, KeyError, TypeError):
        return f"The API answered {reply.status}: {reply.body.decode(errors='replace')[:500]}"
    return detail if isinstance(detail, str) else json.dumps(detail)

"""The client of `/api/v2` that every command uses."""

import json
from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from tidegate import limits
from tidegate.errors import AlreadyExists, Invalid, NotFound, Refused
from tidegate_cli.terminal import dates
from tidegate_cli.terminal.inputs import BadArgument

if TYPE_CHECKING:
    from tidegate_cli.client.gateway import Gateway, Reply

Body = dict[str, Any]

_ERRORS = {400: Invalid, 404: NotFound, 409: AlreadyExists, 422: Invalid}


def route(*segments: object) -> str:
    """A path in which each id stays one segment, whatever characters it has."""
    if "" in segments:
        raise BadArgument("An id is empty. Is a shell variable unset?")
    return "".join(f"/{quote(str(segment), safe='')}" for segment in segments)


def run_route(run: Body, *segments: object) -> str:
    return route("dags", run["dag_id"], "dagRuns", run["dag_run_id"], *segments)


class Api:
    def __init__(self, gateway: "Gateway") -> None:
        self._gateway = gateway

    def get(self, path: str, **query: object) -> Any:
        return self._call("GET", path, query)

    def post(self, path: str, body: object) -> Any:
        return self._call("POST", path, {}, body)

    def patch(self, path: str, body: object) -> Any:
        return self._call("PATCH", path, {}, body)

    def put(self, path: str) -> Any:
        return self._call("PUT", path, {})

    def entries(self, path: str, key: str, most: int | None = None, **query: object) -> list[Body]:
        """The entries of a list, over as many pages as it takes."""

        def each() -> Iterator[Body]:
            size, cursor = min(most or limits.PAGE_ENTRIES, limits.PAGE_ENTRIES), None
            while True:
                page = self.get(path, limit=size, cursor=cursor, **query)
                yield from page[key]
                if not (cursor := page["next_cursor"]):
                    return

        return list(islice(each(), most))

    def zone_of(self, dag_id: str) -> tzinfo:
        return dates.zone(self.get(route("dags", dag_id, "details"))["timezone"])

    def _call(self, method: str, path: str, query: dict[str, object], body: object = None) -> Any:
        # It imports botocore, which `--help` should not wait for.
        from tidegate_cli.client.gateway import Request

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


def _cause(reply: "Reply") -> str:
    """The API explains itself in `detail`. Anything else comes from what stands before it."""
    try:
        detail = json.loads(reply.body)["detail"]
    except (ValueError, KeyError, TypeError):
        answer = f"The API answered {reply.status}: {reply.body.decode(errors='replace')[:500]}"
        if reply.status == 403:
            return f"{answer} Use credentials that are current and may execute-api:Invoke it."
        return answer
    if isinstance(detail, str):
        return detail
    return "; ".join(f"{wrong['loc'][-1]}: {wrong['msg']}" for wrong in detail) + "."

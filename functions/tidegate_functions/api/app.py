"""From an API Gateway event to its reply: routing, and errors in Airflow's form."""

import json
import re
from functools import cache
from typing import Any, cast
from urllib.parse import quote, unquote

from aws_lambda_powertools.event_handler import APIGatewayRestResolver, Response
from aws_lambda_powertools.event_handler.exceptions import NotFoundError
from aws_lambda_powertools.event_handler.middlewares import NextMiddleware
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic_core import from_json

from tidegate import limits
from tidegate.control.services import Services, log
from tidegate.errors import AlreadyExists, Invalid, NotFound, TidegateError
from tidegate.ports import Conflict
from tidegate_functions.api import (
    assets,
    backfills,
    corrections,
    dags,
    events,
    instances,
    links,
    logs,
    monitor,
    operating,
    pools,
    questions,
    queued,
    run_page,
    runs,
    secret_names,
    signals,
    sources,
    state,
    ui,
    why,
    xcoms,
)
from tidegate_functions.api.callers import Forbidden, refusal_by_role
from tidegate_functions.api.routing import PREFIX

# The first route that fits is taken, so `/xcomEntries` must come before `/<map_index>`.
_RESOURCES = (
    dags,
    runs,
    links,
    logs,
    xcoms,
    state,
    questions,
    instances,
    operating,
    events,
    assets,
    queued,
    corrections,
    signals,
    why,
    ui,
    run_page,
    backfills,
    pools,
    secret_names,
    sources,
    monitor,
)
_STATUSES = {Forbidden: 403, NotFound: 404, AlreadyExists: 409, Invalid: 422}
_JSON = "application/json"
_ANY_KEY = re.compile(r"(/(?:taskInstances|assets)/[^/]+/(?:xcomEntries|state-store)/)(.+)", re.S)


def respond(services: Services, event: dict[str, Any]) -> dict[str, Any]:
    if refusal := refusal_by_role(event):
        return _refusal(403, refusal)
    app = _app()
    app.context["services"] = services
    reply = app.resolve(_normalized(event), LambdaContext())
    if len(json.dumps(reply)) <= limits.REPLY_BYTES:
        return reply
    detail = (
        f"The reply would be larger than the {limits.REPLY_BYTES // limits.MIB} MiB that Lambda "
        "can return. Ask for a smaller limit, or for an XCom by its parts."
    )
    return _refusal(400, detail)


def _refusal(status: int, detail: str) -> dict[str, Any]:
    body = json.dumps({"detail": detail})
    return {"statusCode": status, "multiValueHeaders": {"Content-Type": [_JSON]}, "body": body}


def _normalized(event: dict[str, Any]) -> dict[str, Any]:
    # No id holds "%" or "/", so decoding is safe even if it has been done. A value's key may hold
    # anything, and stays encoded until its route has been found.
    path = _ANY_KEY.sub(lambda found: found[1] + quote(found[2], safe=""), unquote(event["path"]))
    # With no Content-Type every body is JSON, also one that `curl -d` calls a form.
    return {**event, "path": path, "headers": {}, "multiValueHeaders": {}}


@cache
def _app() -> APIGatewayRestResolver:
    app = APIGatewayRestResolver(enable_validation=True, json_body_deserializer=_parse_body)
    for resource in _RESOURCES:
        app.include_router(resource.router, prefix=PREFIX)
    app.use([_refuse_unknown_parameters])
    app.exception_handler([Exception, RequestValidationError])(_explain)

    @app.not_found
    def no_route(error: NotFoundError) -> Response[str]:
        request = app.current_event
        routes = [*app._static_routes, *app._dynamic_routes]
        if methods := sorted({each.method for each in routes if each.rule.match(request.path)}):
            allowed = ", ".join(methods)
            refusal = _error(405, f"{request.path} takes {allowed}, not {request.http_method}.")
            refusal.headers["Allow"] = allowed
            return refusal
        return _error(404, f"There is no route {request.http_method} {request.path}.")

    @app.get(f"{PREFIX}/openapi.json", include_in_schema=False)
    def openapi() -> dict[str, Any]:
        document = app.get_openapi_json_schema(title="Tidegate", version=monitor.AIRFLOW_VERSION)
        return cast("dict[str, Any]", json.loads(document))

    return app


def _parse_body(text: str) -> Any:
    try:
        body = from_json(text.removeprefix("\ufeff"))
        json.dumps(body, allow_nan=False)  # NaN, or a number like 1e999, would be stored as null.
    except ValueError as error:
        raise Invalid(f"The body is not JSON: {error}.") from None
    return body


def _refuse_unknown_parameters(
    app: APIGatewayRestResolver, proceed: NextMiddleware
) -> Response[Any]:
    """A filter that was ignored would give a wrong answer that looks right."""
    known: set[str] = set()
    for parameter in app.context["_route"].dependant.query_params:
        known.update(getattr(parameter.field_info.annotation, "model_fields", [parameter.alias]))
    if unknown := sorted(app.current_event.query_string_parameters.keys() - known):
        raise Invalid(
            f"This route does not support {', '.join(unknown)}. "
            f"It takes {', '.join(sorted(known)) or 'no parameters'}."
        )
    return proceed(app)


def _explain(error: Exception) -> Response[str]:
    match error:
        case RequestValidationError():
            return _error(422, [_fault(one) for one in error.errors()])
        case TidegateError():
            return _error(_STATUSES.get(type(error), 400), str(error))
        case Conflict():
            return _error(503, "Too many others were writing, and this write was not made. Retry.")
        case _:
            log.error("A request failed", exc_info=error)
            return _error(500, "Tidegate failed. The log of its api function has the cause.")


def _fault(found: dict[str, Any]) -> dict[str, Any]:
    where = tuple(found["loc"])
    # The second is the name of the handler's parameter, which means nothing to the caller.
    where = where[1:] if where[:2] == ("query", "query") else where
    return {"type": found["type"], "loc": where, "msg": found["msg"].removeprefix("Value error, ")}


def _error(status: int, detail: object) -> Response[str]:
    return Response(status, _JSON, json.dumps({"detail": detail}))

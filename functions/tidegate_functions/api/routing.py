"""What every route has to hand: the services, the caller, and the types of path parameters."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Path
from aws_lambda_powertools.event_handler.router import APIGatewayRouter

from tidegate import limits
from tidegate.control.services import Services

PREFIX = "/api/v2"
# In place of an id, in a list: all of them.
EVERY = "~"

Name = Annotated[str, Path(max_length=limits.ID_CHARS)]
Number = Annotated[int, Path(ge=0, le=2**53)]
MapIndex = Annotated[int, Path(ge=-1, le=2**53)]

_ASSUMED_ROLE = re.compile(r"arn:([^:]+):sts::([^:]+):assumed-role/([^/]+)/.*")


class Router(APIGatewayRouter):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    @property
    def services(self) -> Services:
        services: Services = self.context["services"]
        return services

    @property
    def caller(self) -> str | None:
        return caller_of(self.current_event.raw_event)


def caller_of(event: Mapping[str, Any]) -> str | None:
    """The ARN that API Gateway verified, without the session name, which callers choose freely."""
    arn = (event["requestContext"].get("identity") or {}).get("userArn")
    return role_of(arn) if arn else None


def role_of(arn: str) -> str:
    """The role of a session. Any other identity stays as it is."""
    found = _ASSUMED_ROLE.fullmatch(arn)
    return found.expand(r"arn:\1:iam::\2:role/\3") if found else arn


def unless_every(name: str) -> str | None:
    return None if name == EVERY else name

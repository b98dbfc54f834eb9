"""What every route has to hand: the services, the caller, and the types of path parameters."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Path
from aws_lambda_powertools.event_handler.router import APIGatewayRouter

from tidegate import limits
from tidegate.control.services import Services
from tidegate_functions.api.callers import caller_of

PREFIX = "/api/v2"
# In place of an id, in a list: all of them.
EVERY = "~"

Name = Annotated[str, Path(max_length=limits.ID_CHARS)]
Number = Annotated[int, Path(ge=0, le=2**53)]
MapIndex = Annotated[int, Path(ge=-1, le=2**53)]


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


def unless_every(name: str) -> str | None:
    return None if name == EVERY else name

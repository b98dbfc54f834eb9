"""Who is calling, as API Gateway verified it, and whether their role allows the request."""

import re
from collections.abc import Mapping
from typing import Any

from tidegate.errors import TidegateError
from tidegate.model.people import PERSON_PREFIX, Role

_ASSUMED_ROLE = re.compile(r"arn:([^:]+):sts::([^:]+):assumed-role/([^/]+)/.*")


class Forbidden(TidegateError):
    """The caller may use the API, but not for this."""


def caller_of(event: Mapping[str, Any]) -> str | None:
    """A person, or an ARN without the session name, which callers choose freely."""
    if claims := _claims(event):
        return f"{PERSON_PREFIX}{_name(claims)}"
    arn = (event["requestContext"].get("identity") or {}).get("userArn")
    return role_of(arn) if arn else None


def role_of(arn: str) -> str:
    """The role of a session. Any other identity stays as it is."""
    found = _ASSUMED_ROLE.fullmatch(arn)
    return found.expand(r"arn:\1:iam::\2:role/\3") if found else arn


def refusal_by_role(event: Mapping[str, Any]) -> str | None:
    """IAM has decided for a signed request. The user pool has said only who a person is."""
    if not (claims := _claims(event)):
        return None
    # API Gateway makes text of the list, as "a,b" or as "[a b]".
    groups = re.split(r"[\s,]+", claims.get("cognito:groups", "").strip("[]"))
    if Role.OPERATOR in groups or (Role.VIEWER in groups and event["httpMethod"] == "GET"):
        return None
    name = _name(claims)
    if Role.VIEWER in groups:
        return (
            f"{name} is a viewer, and only an operator may do this. "
            f"`tidegate users invite {name} --role operator` changes that."
        )
    return (
        f"{name} has signed in, but is neither a viewer nor an operator. Ask for "
        f"`tidegate users invite {name}` to be run, and then sign in again."
    )


def _claims(event: Mapping[str, Any]) -> Mapping[str, str] | None:
    return (event["requestContext"].get("authorizer") or {}).get("claims")


def _name(claims: Mapping[str, str]) -> str:
    return claims.get("email", claims["sub"]).lower()

"""Cognito names a person's groups in a token that it renews. ministack leaves them out."""

from typing import Any

from ministack.services import cognito

_token = cognito._fake_token


def _token_with_groups(subject: str, pool_id: str, *arguments: Any, **claims: Any) -> Any:
    if claims.get("trigger_source") == "TokenGeneration_RefreshTokens":
        person = cognito._get_pool_unscoped(pool_id)["_users"][claims["username"]]
        claims["groups"] = person["_groups"]
    return _token(subject, pool_id, *arguments, **claims)


def install() -> None:
    cognito._fake_token = _token_with_groups

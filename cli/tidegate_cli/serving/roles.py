"""Lends a role to child processes the way ECS does: through a private address on loopback.

Unlike keys in their environment, what they get this way is renewed for as long as they run.
"""

import json
import os
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from tidegate_cli.client.aws import Aws
from tidegate_cli.client.gateway import Reply, Request
from tidegate_cli.serving.proxy import LoopbackServer, problem

# A client would prefer any of these to the lent role.
_OTHER_CREDENTIALS = (
    *("AWS_ACCESS_KEY", "AWS_SECRET_", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "AWS_PROFILE"),
    *("AWS_DEFAULT_PROFILE", "AWS_ROLE_", "AWS_WEB_IDENTITY_", "AWS_CONTAINER_"),
)
# Keys last an hour, and boto3 asks again in their last 15 minutes.
_RENEWED_WITH = timedelta(minutes=30)


class _Lender:
    def __init__(self, sts: Any, role_arn: str) -> None:
        self._sts, self._role_arn = sts, role_arn
        self._renewing = threading.Lock()
        self._keys = self._assume()
        self.token = secrets.token_urlsafe()

    def __call__(self, request: Request) -> Reply:
        given = {name.lower(): value for name, value in request.headers.items()}
        if not secrets.compare_digest(given.get("authorization", "").encode(), self.token.encode()):
            return problem(403, "The token is missing or wrong.")
        with self._renewing:
            if self._keys["Expiration"] - datetime.now(UTC) < _RENEWED_WITH:
                self._keys = self._assume()
            keys = self._keys
        body = {
            "AccessKeyId": keys["AccessKeyId"],
            "SecretAccessKey": keys["SecretAccessKey"],
            "Token": keys["SessionToken"],
            "Expiration": f"{keys['Expiration'].astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        }
        return Reply(200, {"Content-Type": "application/json"}, json.dumps(body).encode())

    def _assume(self) -> dict[str, Any]:
        reply = self._sts.assume_role(RoleArn=self._role_arn, RoleSessionName="tidegate-worker")
        return dict(reply["Credentials"])


@contextmanager
def as_role(aws: Aws, role_arn: str, environment: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """`environment`, changed so that AWS clients in it act as the role while the block lasts."""
    lender = _Lender(aws.client("sts"), role_arn)
    with LoopbackServer(0) as server, server.serving(lender):
        yield {
            **{k: v for k, v in environment.items() if not k.startswith(_OTHER_CREDENTIALS)},
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{server.url}/",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": lender.token,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_REGION": aws.session.region_name,
            "AWS_DEFAULT_REGION": aws.session.region_name,
        }

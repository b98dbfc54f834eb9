"""Variables and connections in SSM Parameter Store and Secrets Manager."""

import re
from collections.abc import Callable
from typing import Any

from tidegate.sdk.secrets.lookup import Kind, Stored


class AwsVault:
    """Reads `<prefix>/<kind>/<key>`. Any error but a missing name fails the task that asked."""

    def __init__(self, prefix: str, client: Callable[[str], Any]) -> None:
        self._prefix = prefix
        self._client = client

    def find(self, kind: Kind, key: str) -> Stored | None:
        # Nothing can be stored under another name, and SSM would read `key:2` as a version.
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", key, re.ASCII):
            return None
        name = f"{self._prefix}/{kind}/{key}"
        return self._parameter(name) or self._secret(name)

    def _parameter(self, name: str) -> Stored | None:
        ssm = self._client("ssm")
        try:
            parameter = ssm.get_parameter(Name=name, WithDecryption=True)["Parameter"]
        except ssm.exceptions.ParameterNotFound:
            return None
        return Stored(parameter["Value"], secret=parameter["Type"] == "SecureString")

    def _secret(self, name: str) -> Stored | None:
        manager = self._client("secretsmanager")
        try:
            secret = manager.get_secret_value(SecretId=name)
        except manager.exceptions.ResourceNotFoundException:
            return None
        return Stored(secret.get("SecretString") or secret["SecretBinary"].decode(), secret=True)

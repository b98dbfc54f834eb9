"""Variables and connections in SSM Parameter Store and Secrets Manager."""

import json
import random
import re
import time
from collections.abc import Callable
from typing import Any

from tidegate.sdk.secrets.lookup import Kind, Stored

# Parameter Store refuses a value with `{{…}}` in it. Such a one is stored as JSON, after this.
_ESCAPED = "tidegate:escaped:"
# It also allows an account 40 reads a second, which a wide fan-out exceeds.
_PAUSES_SECONDS = (1, 2, 4, 8, 16, 16, 16)


def as_parameter(text: str) -> str:
    if "{{" in text or text.startswith(_ESCAPED):
        return _ESCAPED + re.sub(r"(?<=\{)\{", r"\\u007b", json.dumps(text, ensure_ascii=False))
    return text


def _from_parameter(value: str) -> str:
    return str(json.loads(value.removeprefix(_ESCAPED))) if value.startswith(_ESCAPED) else value


class AwsVault:
    """Reads `<prefix>/<kind>/<key>`. Any error but a missing name fails the task that asked."""

    def __init__(
        self, prefix: str, client: Callable[[str], Any], sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._prefix, self._client, self._sleep = prefix, client, sleep

    def find(self, kind: Kind, key: str) -> Stored | None:
        # Nothing can be stored under another name, and SSM would read `key:2` as a version.
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", key, re.ASCII):
            return None
        name = f"{self._prefix}/{kind}/{key}"
        return self._parameter_patiently(name) or self._secret(name)

    def _parameter_patiently(self, name: str) -> Stored | None:
        for pause in _PAUSES_SECONDS:
            try:
                return self._parameter(name)
            except self._client("ssm").exceptions.ClientError as error:
                if error.response["Error"]["Code"] != "ThrottlingException":
                    raise
            self._sleep(pause * random.SystemRandom().uniform(0.5, 1))
        return self._parameter(name)

    def _parameter(self, name: str) -> Stored | None:
        ssm = self._client("ssm")
        try:
            found = ssm.get_parameter(Name=name, WithDecryption=True)["Parameter"]
        except ssm.exceptions.ParameterNotFound:
            return None
        return Stored(_from_parameter(found["Value"]), secret=found["Type"] == "SecureString")

    def _secret(self, name: str) -> Stored | None:
        manager = self._client("secretsmanager")
        try:
            secret = manager.get_secret_value(SecretId=name)
        except manager.exceptions.ResourceNotFoundException:
            return None
        except manager.exceptions.InvalidRequestException as error:
            # A deleted secret lingers for up to 30 days, and only the message says so.
            if "delet" not in str(error):
                raise
            return None
        return Stored(secret.get("SecretString") or secret["SecretBinary"].decode(), secret=True)

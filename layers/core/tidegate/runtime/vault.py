"""Variables and connections in SSM Parameter Store and Secrets Manager."""

import json
import random
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.secret_names import Kind, Place, Prefixes
from tidegate.sdk.secrets.lookup import Stored

T = TypeVar("T")

# Parameter Store refuses an empty value, and one with `{{…}}` in it. Those are JSON, after this.
_ESCAPED = "tidegate:escaped:"
# It also allows an account 40 reads and 3 writes a second, which a wide fan-out exceeds.
_PAUSES_SECONDS = (1, 2, 4, 8, 16, 16, 16)
_BUSY = ("ThrottlingException", "TooManyUpdates")
_ENCRYPTED = "SecureString"
# What Airflow's backend for Secrets Manager takes for each field, so that RDS's own secrets work.
_SPELLINGS = {
    "conn_type": ("conn_type", "conn_id", "connection_type", "engine"),
    "host": ("host", "remote_host", "server"),
    "port": ("port",),
    "schema": ("schema", "database"),
    "login": ("login", "user", "username", "user_name"),
    "password": ("password", "pass", "key"),
    "extra": ("extra",),
}


def _as_parameter(text: str) -> str:
    if not text or "{{" in text or text.startswith(_ESCAPED):
        return _ESCAPED + re.sub(r"(?<=\{)\{", r"\\u007b", json.dumps(text, ensure_ascii=False))
    return text


def _from_parameter(value: str) -> str:
    return str(json.loads(value.removeprefix(_ESCAPED))) if value.startswith(_ESCAPED) else value


def _in_airflows_fields(text: str) -> str:
    with suppress(ValueError):
        if isinstance(given := json.loads(text), dict):
            fields = {
                field: next((value for key, value in given.items() if key in spellings), None)
                for field, spellings in _SPELLINGS.items()
            }
            return json.dumps(fields)
    return text


class AwsVault:
    """Any error but a missing name fails the task that asked."""

    def __init__(
        self,
        prefix: str,
        client: Callable[[str], Any],
        sleep: Callable[[float], None] = time.sleep,
        airflows_prefix: str | None = None,
    ) -> None:
        self._prefixes = Prefixes(prefix, airflows_prefix)
        self._client, self._sleep = client, sleep

    def find(self, kind: Kind, key: str) -> Stored | None:
        found = (self.find_in(place, kind, key) for place in self._prefixes.read(kind) if key)
        return next((stored for stored in found if stored is not None), None)

    def find_in(self, place: Place, kind: Kind, key: str) -> Stored | None:
        name = place.name_of(key)
        if place.service == "Parameter Store":
            return self._patiently(lambda: self._parameter(name))
        text = self._secret(name)
        if text and kind == "connections" and place in self._prefixes.of_airflow(kind):
            text = _in_airflows_fields(text)
        return None if text is None else Stored(text, secret=True)

    def keep(self, kind: Kind, key: str, value: Stored) -> None:
        """One that was a secret stays one."""
        name, text = self._prefixes.written(kind).name_of(key), _as_parameter(value.text)
        if not key:
            raise Invalid("A key cannot be empty.")
        if len(text.encode()) > limits.PARAMETER_BYTES:
            raise Invalid(
                f"Parameter Store holds {limits.PARAMETER_BYTES:,} bytes at most: "
                f"keep a larger value in Secrets Manager, as {name}."
            )
        before = self.find(kind, key)
        encrypted = value.secret or (before is not None and before.secret)
        self._patiently(
            lambda: self._client("ssm").put_parameter(
                Name=name,
                Value=text,
                Type=_ENCRYPTED if encrypted else "String",
                Overwrite=True,
                # Free up to 4 KiB.
                Tier="Intelligent-Tiering",
            )
        )

    def forget(self, kind: Kind, key: str) -> bool:
        ssm, name = self._client("ssm"), self._prefixes.written(kind).name_of(key)
        try:
            self._patiently(lambda: ssm.delete_parameter(Name=name))
        except ssm.exceptions.ParameterNotFound:
            return False
        return True

    def keys(self, kind: Kind) -> list[str]:
        return list(self.parameters(kind))

    def parameters(self, kind: Kind) -> dict[str, dict[str, Any]]:
        """Those that `keep` has written, by key. A secret's value stays encrypted."""
        place = self._prefixes.written(kind)
        pages = self._client("ssm").get_paginator("get_parameters_by_path")
        found = pages.paginate(Path=place.folder.removesuffix("/"), Recursive=True)
        return self._patiently(
            lambda: {place.key_of(each["Name"]): each for each in found.search("Parameters[]")}
        )

    def _patiently(self, call: Callable[[], T]) -> T:
        for pause in _PAUSES_SECONDS:
            try:
                return call()
            except self._client("ssm").exceptions.ClientError as error:
                if error.response["Error"]["Code"] not in _BUSY:
                    raise
            self._sleep(pause * random.SystemRandom().uniform(0.5, 1))
        return call()

    def _parameter(self, name: str) -> Stored | None:
        ssm = self._client("ssm")
        try:
            found = ssm.get_parameter(Name=name, WithDecryption=True)["Parameter"]
        except ssm.exceptions.ParameterNotFound:
            return None
        return Stored(_from_parameter(found["Value"]), secret=found["Type"] == _ENCRYPTED)

    def _secret(self, name: str) -> str | None:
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
        return str(secret.get("SecretString") or secret["SecretBinary"].decode())

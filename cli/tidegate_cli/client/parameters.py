"""A stack's variables or connections, in SSM Parameter Store under the stack's own prefix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from tidegate import limits
from tidegate.errors import Invalid, NotFound, Refused
from tidegate_cli.client import connect
from tidegate_cli.client.api import Body
from tidegate_cli.terminal.inputs import BadArgument

if TYPE_CHECKING:
    from tidegate.sdk.secrets.lookup import Kind, Stored
    from tidegate_cli.client.aws import Aws

HIDDEN = "***"

_SECRET = "SecureString"
_KEY = re.compile(r"[\w.-]+(/[\w.-]+)*", re.ASCII)


class Parameters:
    def __init__(self, aws: "Aws", prefix: str, kind: "Kind") -> None:
        self._aws, self._prefix, self._kind = aws, prefix, kind
        self._ssm = aws.client("ssm")
        self._folder = f"{prefix}/{kind}"

    def listed(self) -> list[Body]:
        """Without their values."""
        pages = self._ssm.get_paginator("get_parameters_by_path").paginate(
            Path=self._folder, Recursive=True
        )
        return [
            {
                "key": parameter["Name"].removeprefix(f"{self._folder}/"),
                "secret": parameter["Type"] == _SECRET,
                "updated_at": parameter["LastModifiedDate"].isoformat(),
            }
            for parameter in sorted(pages.search("Parameters[]"), key=lambda one: one["Name"])
        ]

    def get(self, key: str) -> "Stored":
        """What a task would get, which may also come from Secrets Manager."""
        from tidegate.runtime.vault import AwsVault

        stored = AwsVault(self._prefix, self._aws.client).find(self._kind, key)
        if stored is None:
            raise self._missing(key)
        return stored

    def set(self, key: str, value: str, *, secret: bool) -> bool:
        """Returns whether it is a secret. One that was a secret stays one."""
        from tidegate.runtime.vault import as_parameter

        name, value = self._name(key), as_parameter(value)
        if not value:
            raise Invalid("Parameter Store cannot hold an empty value: delete the key instead.")
        if len(value.encode()) > limits.PARAMETER_BYTES:
            raise Invalid(
                f"Parameter Store holds {limits.PARAMETER_BYTES:,} bytes at most: "
                f"keep a larger value in Secrets Manager, as {name}."
            )
        before = self._ssm.get_parameters(Names=[name])["Parameters"]
        secret = secret or any(parameter["Type"] == _SECRET for parameter in before)
        self._ssm.put_parameter(
            Name=name,
            Value=value,
            Type=_SECRET if secret else "String",
            Overwrite=True,
            # Free up to 4 KiB.
            Tier="Intelligent-Tiering",
        )
        return secret

    def delete(self, key: str) -> None:
        name = self._name(key)
        try:
            self._ssm.delete_parameter(Name=name)
        except self._ssm.exceptions.ParameterNotFound:
            self.get(key)
            raise Refused(f"{name} is kept in Secrets Manager: delete it there.") from None

    def _name(self, key: str) -> str:
        if not _KEY.fullmatch(key):
            raise BadArgument(f"{key!r} cannot be a key: use letters, digits, '_', '.' and '-'.")
        return f"{self._folder}/{key}"

    def _missing(self, key: str) -> NotFound:
        near = get_close_matches(key, [one["key"] for one in self.listed()], n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"`tidegate {self._kind}` lists them."
        return NotFound(f"There is no {self._kind.removesuffix('s')} {key!r}. {hint}")


@contextmanager
def of_stack(project: Path, stack: str | None, kind: "Kind") -> Iterator[Parameters]:
    with connect.to_stack(project, stack) as target:
        yield Parameters(target.aws, target.stack.outputs["SecretsPrefix"], kind)

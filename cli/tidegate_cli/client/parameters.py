"""A stack's variables or connections, in SSM Parameter Store under the stack's own prefix."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tidegate.errors import Invalid, NotFound, Refused
from tidegate.model.secret_names import Kind, Prefixes
from tidegate_cli.client import connect
from tidegate_cli.client.api import Body

if TYPE_CHECKING:
    from tidegate.sdk.secrets.lookup import Stored
    from tidegate_cli.client.aws import Aws

HIDDEN = "***"


class Imported(NamedTuple):
    stored: list[str]
    # Each with the reason.
    skipped: dict[str, str]
    failed: dict[str, str]


class Parameters:
    def __init__(
        self, aws: "Aws", prefix: str, kind: Kind, airflows_prefix: str | None = None
    ) -> None:
        from tidegate.runtime.vault import AwsVault

        self._kind, self._prefixes = kind, Prefixes(prefix, airflows_prefix)
        self._vault = AwsVault(prefix, aws.client, airflows_prefix=airflows_prefix)

    def listed(self) -> list[Body]:
        """Without their values."""
        return [
            {
                "key": key,
                "secret": parameter["Type"] == "SecureString",
                "updated_at": parameter["LastModifiedDate"].isoformat(),
            }
            for key, parameter in sorted(self._vault.parameters(self._kind).items())
        ]

    def get(self, key: str) -> "Stored":
        """What a task would get, which may also come from Secrets Manager."""
        stored = self._vault.find(self._kind, key)
        if stored is None:
            raise self._missing(key)
        return stored

    def set(self, key: str, value: str, *, secret: bool) -> bool:
        """Returns whether it is a secret. One that was a secret stays one."""
        from tidegate.sdk.secrets.lookup import Stored

        before = self._vault.find(self._kind, key)
        self._vault.keep(self._kind, key, Stored(value, secret))
        return secret or (before is not None and before.secret)

    def set_all(self, values: Mapping[str, "Stored"], *, overwrite: bool) -> Imported:
        """One that cannot be stored does not stop the others."""
        done = Imported([], {}, {})
        existing = set() if overwrite else set(self._vault.keys(self._kind))
        backends = self._prefixes.of_airflow(self._kind)
        for key, value in values.items():
            # Airflow reads its secrets backend first, so the exported value was not in use.
            holders = (each for each in backends if self._vault.find_in(each, self._kind, key))
            if place := next(holders, None):
                done.skipped[key] = f"Tasks read {place.name_of(key)} in {place.service}."
            elif key in existing:
                done.skipped[key] = "The stack has it. --overwrite replaces it."
            else:
                try:
                    self._vault.keep(self._kind, key, value)
                    done.stored.append(key)
                except Invalid as error:
                    done.failed[key] = str(error)
        return done

    def delete(self, key: str) -> None:
        if key and self._vault.forget(self._kind, key):
            return
        for place in self._prefixes.read(self._kind) if key else ():
            if self._vault.find_in(place, self._kind, key):
                raise Refused(f"{place.name_of(key)} is kept in {place.service}: delete it there.")
        raise self._missing(key)

    def _missing(self, key: str) -> NotFound:
        near = get_close_matches(key, self._vault.keys(self._kind), n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"`tidegate {self._kind}` lists them."
        return NotFound(f"There is no {self._kind.removesuffix('s')} {key!r}. {hint}")


@contextmanager
def of_stack(project: Path, stack: str | None, kind: Kind) -> Iterator[Parameters]:
    with connect.to_stack(project, stack) as target:
        outputs = target.stack.outputs
        airflows_prefix = outputs.get("AirflowSecretsPrefix")
        yield Parameters(target.aws, outputs["SecretsPrefix"], kind, airflows_prefix)

"""Under which names variables and connections are kept in AWS."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

Kind = Literal["variables", "connections"]

# These hold `/tidegate/<stack>`, and the setting `secrets_prefix` if the project has it.
PREFIX_VARIABLE = "TIDEGATE_SECRETS_PREFIX"
AIRFLOWS_PREFIX_VARIABLE = "TIDEGATE_AIRFLOW_SECRETS_PREFIX"

# Airflow takes any key. Parameter Store takes few signs, and would read `key:2` as a version.
_NOT_IN_A_NAME = re.compile(r"[^\w./-]|^/|/(?=/|\Z)", re.ASCII)
_SPELT_OUT = re.compile(r"\.u([0-9a-f]{4,5})\.")
_SECRET_NAME = re.compile(r"[\w/+=.@-]+", re.ASCII)


@dataclass(frozen=True)
class Place:
    service: Literal["Parameter Store", "Secrets Manager"]
    folder: str

    def name_of(self, key: str) -> str:
        """A sign that the service refuses is spelt out, as `.u0020.` for a space."""
        if self.service == "Secrets Manager" and _SECRET_NAME.fullmatch(key):
            return self.folder + key
        return self.folder + _NOT_IN_A_NAME.sub(lambda sign: f".u{ord(sign[0]):04x}.", key)

    def key_of(self, name: str) -> str:
        return _SPELT_OUT.sub(lambda sign: chr(int(sign[1], 16)), name.removeprefix(self.folder))


@dataclass(frozen=True)
class Prefixes:
    own: str
    airflows: str | None = None

    @classmethod
    def named_in(cls, environment: Mapping[str, str]) -> Self:
        return cls(environment[PREFIX_VARIABLE], environment.get(AIRFLOWS_PREFIX_VARIABLE))

    @property
    def environment(self) -> dict[str, str]:
        airflows = {AIRFLOWS_PREFIX_VARIABLE: self.airflows} if self.airflows else {}
        return {PREFIX_VARIABLE: self.own} | airflows

    def written(self, kind: Kind) -> Place:
        """The only place that Tidegate changes."""
        return Place("Parameter Store", f"{self.own}/{kind}/")

    def of_airflow(self, kind: Kind) -> list[Place]:
        """Where the two secrets backends of Airflow's Amazon provider look."""
        folder = f"{self.airflows}/{kind}/"
        places = [Place("Secrets Manager", folder), Place("Parameter Store", f"/{folder}")]
        return places if self.airflows else []

    def read(self, kind: Kind) -> list[Place]:
        """In the order in which they are asked."""
        written = self.written(kind)
        return [written, Place("Secrets Manager", written.folder), *self.of_airflow(kind)]


@dataclass(frozen=True, kw_only=True)
class KeptName:
    """A variable or a connection, without its value."""

    name: str
    kept_in: str
    updated_at: datetime | None = None

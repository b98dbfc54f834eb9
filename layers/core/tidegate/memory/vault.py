"""Variables and connections that last as long as a stack in memory."""

from dataclasses import dataclass, field

from tidegate.model.secret_names import KeptName, Kind
from tidegate.sdk.secrets.lookup import Stored


@dataclass
class MemoryVault:
    kept: dict[tuple[Kind, str], Stored] = field(default_factory=dict)

    def find(self, kind: Kind, key: str) -> Stored | None:
        return self.kept.get((kind, key))

    def keep(self, kind: Kind, key: str, value: Stored) -> None:
        self.kept[kind, key] = value

    def forget(self, kind: Kind, key: str) -> bool:
        return self.kept.pop((kind, key), None) is not None

    def keys(self, kind: Kind) -> list[str]:
        return [key for of, key in self.kept if of == kind]

    def listed(self, kind: Kind) -> list[KeptName]:
        return [KeptName(name=key, kept_in="Parameter Store") for key in self.keys(kind)]

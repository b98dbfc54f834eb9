"""What a task yields to describe the event that it will publish."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from tidegate.errors import Invalid
from tidegate.sdk.assets.assets import Asset, AssetAlias, AssetReference


@dataclass
class Metadata:
    """An event whose `dedup_key` the asset has had before is a repeat, and starts nothing."""

    asset: Asset | AssetReference
    extra: dict[str, Any] = field(default_factory=dict)
    alias: AssetAlias | None = None
    _: KW_ONLY
    dedup_key: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.asset, Asset | AssetReference):
            raise Invalid(f"Metadata takes an Asset first, not {self.asset!r}.")
        if not isinstance(self.extra, dict):
            raise Invalid(f"The extra of Metadata is a dict, not {type(self.extra).__name__}.")
        if not isinstance(self.alias, AssetAlias | None):
            raise Invalid(f"alias takes an AssetAlias, not {self.alias!r}.")
        if self.dedup_key is not None and not (isinstance(self.dedup_key, str) and self.dedup_key):
            raise Invalid(f"dedup_key takes text that is not empty, not {self.dedup_key!r}.")

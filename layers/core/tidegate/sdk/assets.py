"""Assets, and the conditions that `&` and `|` make of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.sdk.definitions import caller
from tidegate.sdk.unsupported import OtherArguments, refused_method
from tidegate.sdk.uris import normalize_uri, refuse_credentials
from tidegate.sdk.values import keywords
from tidegate.triggers import S3ObjectTrigger

DEFAULT_GROUP = "asset"

_OTHER_ARGUMENTS = OtherArguments(
    cosmetic=(), refused=dict.fromkeys(("access_control", "freshness", "checks", "publishers"))
)


class BaseAsset:
    """Anything that a DAG can be scheduled on."""

    def __and__(self, other: BaseAsset) -> AssetAll:
        return AssetAll(self, other)

    def __or__(self, other: BaseAsset) -> AssetAny:
        return AssetAny(self, other)

    def __bool__(self) -> bool:
        # `a and b` would quietly mean `b`.
        raise Invalid("An asset is neither true nor false. Join assets with & or |, not and/or.")

    def assets(self) -> Iterator[Asset]:
        raise NotImplementedError


@dataclass(frozen=True)
class AssetWatcher:
    """Turns something that happens outside into events on an asset."""

    name: str
    trigger: S3ObjectTrigger

    def __post_init__(self) -> None:
        if not isinstance(self.trigger, S3ObjectTrigger):
            raise Invalid(
                f"A watcher on {type(self.trigger).__name__} is not supported. "
                "Use tidegate.triggers.S3ObjectTrigger, or post events to the API."
            )


class Asset(BaseAsset):
    """Data that tasks update and DAGs wait for. Assets with the same URI are the same asset.

    With `watch=True`, each object written at or under an `s3://` URI is an event.
    """

    def __init__(
        self,
        name: str | None = None,
        uri: str | None = None,
        *,
        group: str = DEFAULT_GROUP,
        extra: dict[str, Any] | None = None,
        watchers: Iterable[AssetWatcher] = (),
        watch: bool = False,
        **other: Any,
    ) -> None:
        _OTHER_ARGUMENTS.check("Asset", other, keywords(Asset.__init__))
        given_uri = _text("name or URI", name if uri is None else uri)
        self.uri = normalize_uri(given_uri)
        self.name = self.uri if name in (None, given_uri) else _text("name", name)
        refuse_credentials(self.name)
        if self.name in ("self", "context"):
            raise Invalid(f"The asset name {self.name!r} is reserved. Choose another.")
        self.group = _text("group", group or DEFAULT_GROUP)
        self.extra = {} if extra is None else extra
        self.watchers = list(watchers)
        if not all(isinstance(watcher, AssetWatcher) for watcher in self.watchers):
            raise Invalid("watchers= takes a list of AssetWatcher(name=..., trigger=...).")
        if watch:
            self.watchers.append(_watcher_of(self.uri))
        self.location = caller()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Asset) and self.uri == other.uri

    def __hash__(self) -> int:
        return hash(self.uri)

    def __repr__(self) -> str:
        return f"Asset(name={self.name!r}, uri={self.uri!r})"

    def assets(self) -> Iterator[Asset]:
        yield self

    ref = staticmethod(refused_method("Asset.ref"))
    within = refused_method("Asset.within")
    latest = refused_method("Asset.latest")


Dataset = Asset


class AssetCondition(BaseAsset):
    def __init__(self, *objects: BaseAsset) -> None:
        self.objects: list[BaseAsset] = []
        for part in objects:
            if not isinstance(part, BaseAsset):
                raise Invalid(f"Only assets can be joined in a condition, and {part!r} is not one.")
            # Flat, so that a long chain of & is not a deep tree.
            same_kind = isinstance(part, type(self))
            self.objects += (
                part.objects if isinstance(part, AssetCondition) and same_kind else [part]
            )
        if not self.objects:
            raise Invalid("A condition needs at least one asset.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.objects))})"

    def assets(self) -> Iterator[Asset]:
        for part in self.objects:
            yield from part.assets()


class AssetAll(AssetCondition):
    """True once each of its parts is."""


class AssetAny(AssetCondition):
    """True once one of its parts is."""


def _text(what: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise Invalid(f"An asset's {what} must be text that is not blank. It is {value!r}.")
    if len(value) > limits.ASSET_NAME_CHARS:
        raise Invalid(
            f"An asset's {what} has {len(value):,} characters. "
            f"The limit is {limits.ASSET_NAME_CHARS:,}."
        )
    return value


def _watcher_of(uri: str) -> AssetWatcher:
    if not uri.startswith("s3://"):
        raise Invalid(
            f"watch=True needs an s3:// URI, not {uri!r}. "
            "Name the objects with AssetWatcher and S3ObjectTrigger, or post events to the API."
        )
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return AssetWatcher("watch", S3ObjectTrigger(bucket, key))

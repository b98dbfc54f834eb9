"""Assets, the other ways to name one, and the conditions that `&` and `|` make of them."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.people import PERSON_PREFIX
from tidegate.sdk.assets.uris import normalize_uri, refuse_credentials
from tidegate.sdk.assets.watchers import AssetWatcher, watcher_of
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.definitions import call_stack, caller, warn
from tidegate.sdk.unsupported import OtherArguments
from tidegate.sdk.values import duration, keywords

DEFAULT_GROUP = "asset"
# In a module's namespace: the assets it made that have an effect even if no DAG names them.
DECLARED = "__tidegate_assets__"

Check = Callable[[Any], object]

_OTHER_ARGUMENTS = OtherArguments(cosmetic=(), refused={"access_control": None})


class BaseAsset:
    """Anything that a DAG can be scheduled on."""

    def __and__(self, other: BaseAsset) -> AssetAll:
        return AssetAll(self, other)

    def __or__(self, other: BaseAsset) -> AssetAny:
        return AssetAny(self, other)

    def __bool__(self) -> bool:
        # `a and b` would quietly mean `b`.
        raise Invalid("An asset is neither true nor false. Join assets with & or |, not and/or.")

    def named(self) -> Iterator[NamedAsset]:
        raise NotImplementedError

    def within(self, age: timedelta) -> TimedAsset:
        """An event that is older than this expires, and is recorded as dropped."""
        return TimedAsset(self._alone("within"), _span("within", age), is_latest=False)

    def latest(self, within: timedelta | None = None) -> TimedAsset:
        """The newest event is required. A run sees it, and does not use it up."""
        age = None if within is None else _span("within", within)
        return TimedAsset(self._alone("latest"), age, is_latest=True)

    def _alone(self, method: str) -> NamedAsset:
        if not isinstance(self, NamedAsset):
            raise Invalid(
                f".{method}() goes on one asset, as in a.{method}(...) & b. "
                "For both at once, write a.latest(within=...)."
            )
        return self


class NamedAsset(BaseAsset):
    """An asset, a reference to one, or an alias: what can be an inlet or an outlet."""

    def named(self) -> Iterator[NamedAsset]:
        yield self


class Asset(NamedAsset):
    """Data that tasks update and DAGs wait for. Assets with the same URI are the same asset.

    With `watch=True`, each object written at or under an `s3://` URI is an event. A watched asset
    can also be a task's outlet only with `allow_outlet=True`, since each of the two gives an event.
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
        allow_outlet: bool = False,
        freshness: timedelta | None = None,
        checks: Check | Iterable[Check] = (),
        publishers: str | Iterable[str] | None = None,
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
        self.watchers = _listed(watchers)
        if not all(isinstance(watcher, AssetWatcher) for watcher in self.watchers):
            raise Invalid("watchers= takes a list of AssetWatcher(name=..., trigger=...).")
        if watch:
            self.watchers.append(watcher_of(self.uri))
        self.allow_outlet = bool(allow_outlet)
        self.freshness = None if freshness is None else _span("freshness", freshness)
        self.checks = [_check(check) for check in _listed(checks)]
        self.publishers = None if publishers is None else _publishers(publishers)
        self.location = caller()
        if self.watchers or self.freshness or self.checks or self.publishers is not None:
            _note_in_module(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Asset) and self.uri == other.uri

    def __hash__(self) -> int:
        return hash(self.uri)

    def __fspath__(self) -> str:
        return self.uri

    def __repr__(self) -> str:
        return f"Asset(name={self.name!r}, uri={self.uri!r})"

    @staticmethod
    def ref(*, name: str | None = None, uri: str | None = None) -> AssetReference:
        """Stands for an asset that is defined elsewhere."""
        if (name is None) == (uri is None):
            raise Invalid("Asset.ref takes either name= or uri=.")
        if uri is not None:
            return AssetUriRef(normalize_uri(_text("URI", uri)))
        refuse_credentials(text := _text("name", name))
        return AssetNameRef(text)


Dataset = Asset


class AssetReference(NamedAsset):
    @property
    def as_asset(self) -> Asset:
        """What it stands for if no file defines that."""
        raise NotImplementedError

    def means(self, name: str, uri: str) -> bool:
        raise NotImplementedError


@dataclass(frozen=True)
class AssetNameRef(AssetReference):
    name: str

    @property
    def as_asset(self) -> Asset:
        return Asset(self.name)

    def means(self, name: str, uri: str) -> bool:
        return name in (self.name, normalize_uri(self.name))


@dataclass(frozen=True)
class AssetUriRef(AssetReference):
    uri: str

    @property
    def as_asset(self) -> Asset:
        return Asset(uri=self.uri)

    def means(self, name: str, uri: str) -> bool:
        return uri == self.uri


class AssetAlias(NamedAsset):
    """A name for assets that a task chooses while it runs."""

    def __init__(self, name: str, *, group: str = DEFAULT_GROUP) -> None:
        self.name = _text("name", name)
        refuse_credentials(self.name)
        self.group = _text("group", group or DEFAULT_GROUP)
        self.location = caller()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AssetAlias) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"AssetAlias(name={self.name!r})"


@dataclass(frozen=True)
class TimedAsset(BaseAsset):
    """What `.within()` and `.latest()` give."""

    asset: NamedAsset
    max_age: timedelta | None
    is_latest: bool

    def named(self) -> Iterator[NamedAsset]:
        yield self.asset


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

    def named(self) -> Iterator[NamedAsset]:
        for part in self.objects:
            yield from part.named()


class AssetAll(AssetCondition):
    """True once each of its parts is."""


class AssetAny(AssetCondition):
    """True once one of its parts is."""


def named_assets(argument: str, given: Any) -> list[NamedAsset]:
    """A task's `inlets` or `outlets`."""
    listed = _listed(given)
    for each in listed:
        if isinstance(each, NamedAsset):
            continue
        kind = type(each).__name__
        if not is_airflow2():
            raise Invalid(f"{argument} takes assets, not {kind}. Write Asset(...).")
        warn(f"A {kind} in {argument} has no effect: there is no lineage backend. Use a Dataset.")
    return [each for each in listed if isinstance(each, NamedAsset)]


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _text(what: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise Invalid(f"An asset's {what} must be text that is not blank. It is {value!r}.")
    if len(value) > limits.ASSET_NAME_CHARS:
        raise Invalid(
            f"An asset's {what} has {len(value):,} characters. "
            f"The limit is {limits.ASSET_NAME_CHARS:,}."
        )
    return value


def _span(name: str, value: object) -> timedelta:
    if not isinstance(value, timedelta) or value <= timedelta():
        raise Invalid(f"{name} takes a timedelta above zero, not {value!r}.")
    return duration(name, value)


def _check(given: Any) -> Check:
    try:
        inspect.signature(given).bind("event")
    except (TypeError, ValueError):
        raise Invalid(
            "checks takes functions of one argument, the event. Give each without calling it."
        ) from None
    if inspect.isgeneratorfunction(given) or inspect.isasyncgenfunction(given):
        raise Invalid("A check must return or raise. One that yields would never be run.")
    check: Check = given
    return check


def _publishers(given: object) -> tuple[str, ...]:
    listed = _listed(given)
    for each in listed:
        if not isinstance(each, str) or not each.strip().startswith(("arn:", "*", PERSON_PREFIX)):
            raise Invalid(
                "publishers takes the ARNs of IAM roles and users, such as "
                "'arn:aws:iam::*:role/erp', and people of the hosted console, such as "
                f"'{PERSON_PREFIX}*@example.com', not {each!r}."
            )
        if re.search(r":role/.+/[^/]*[*?[][^/]*$", each):
            raise Invalid(
                f"The publisher {each!r} would match nobody, because AWS does not tell the path of "
                "a caller's role. Match the role's name, as in 'arn:aws:iam::*:role/team-*'."
            )
    return tuple(sorted({each.strip() for each in listed}))


def _note_in_module(asset: Asset) -> None:
    modules = (frame.f_globals for frame in call_stack() if frame.f_code.co_name == "<module>")
    next(modules, {}).setdefault(DECLARED, []).append(asset)

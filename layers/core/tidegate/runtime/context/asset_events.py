"""The events that started a run, and those that a task is about to publish."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.manifest import AssetRef
from tidegate.model.orders import OutletEvent
from tidegate.runtime.context.event_reader import (
    AssetEventView,
    AssetKey,
    ByAsset,
    EventReader,
    find,
)
from tidegate.scheduling.secrets import refuse_secrets
from tidegate.sdk.assets.assets import Asset, AssetAlias, AssetReference, AssetUriRef, NamedAsset
from tidegate.sdk.assets.metadata import Metadata
from tidegate.sdk.unsupported import refused_method
from tidegate.sdk.values import json_extra


class TriggeringAssetEvents(ByAsset[list[AssetEventView]]):
    """The events of each asset and alias, oldest first. One with none gives an empty list."""

    build = refused_method("build")

    def __init__(self, reader: EventReader) -> None:
        self.reader = reader

    @cached_property
    def _events(self) -> dict[NamedAsset, list[AssetEventView]]:
        events: dict[NamedAsset, list[AssetEventView]] = {}
        for event in self.reader.of_run:
            view = AssetEventView(event, self.reader)
            for key in (view.asset, *view.source_aliases):
                events.setdefault(key, []).append(view)
        return events

    def __getitem__(self, key: AssetKey) -> list[AssetEventView]:
        found = find(self, key)
        alias = key if found is None else found
        if isinstance(alias, AssetAlias):
            # As in a schedule, an alias stands for every asset that has come through it.
            assets = (each for each in self if isinstance(each, Asset))
            linked = (each for each in assets if alias.name in self.reader.aliases_of(each))
            return sorted(
                (event for each in linked for event in self._events[each]), key=lambda e: e.id
            )
        return [] if found is None else self._events[found]

    def __iter__(self) -> Iterator[NamedAsset]:
        return iter(self._events)

    def __repr__(self) -> str:
        return repr(self._events)


class Draft:
    """What `outlet_events[...]` gives: one event, or one for each partition and `dedup_key`."""

    def __init__(self, named: object, outlets: OutletEvents) -> None:
        self.extra: dict[str, Any] = {}
        self.partition_keys: set[str] = set()
        self.aliases: set[str] = set()
        self.by_dedup_key: dict[str, dict[str, Any]] = {}
        self.key = named
        # What `add` was given.
        self.asset_alias_events: list[SimpleNamespace] = []
        self._outlets = outlets

    def add(self, asset: Asset | AssetReference, extra: dict[str, Any] | None = None) -> None:
        """Publish an event on any asset, through this alias."""
        if not isinstance(self.key, AssetAlias):
            raise Invalid(f"add() is for an AssetAlias. For {self.key!r}, set .extra.")
        self._outlets.describe(Metadata(asset, extra or {}, self.key))
        self.asset_alias_events.append(
            SimpleNamespace(
                source_alias_name=self.key.name, dest_asset_key=asset, extra=extra or {}
            )
        )

    def add_partitions(self, keys: str | Iterable[str]) -> None:
        """Publish an event for each key, in place of one with the run's key."""
        for key in keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]:
            if not (isinstance(key, str) and key.strip() and len(key) <= limits.ID_CHARS):
                raise Invalid(
                    f"A partition key is text of 1 to {limits.ID_CHARS} characters, "
                    f"not {key!r:.{limits.ID_CHARS}}."
                )
            self.partition_keys.add(key)


class OutletEvents(ByAsset[Draft]):
    """What each outlet's events will carry, if the task succeeds."""

    def __init__(self, outlets: Iterable[NamedAsset], warn: Callable[[str], None]) -> None:
        self._drafts = {named: Draft(named, self) for named in outlets}
        # Of assets that are no outlets themselves. Each different extra is an event of its own.
        self._through_aliases: dict[tuple[Asset, str], Draft] = {}
        self._warn = warn

    def __getitem__(self, key: AssetKey) -> Draft:
        found = find(self, key)
        if found is None:
            self._warn(f"{key!r} is not an outlet of this task, so it gets no event.")
            return Draft(key, OutletEvents((), lambda _: None))
        return self._drafts[found]

    def __iter__(self) -> Iterator[NamedAsset]:
        return iter(self._drafts)

    def result_of(self, returned: Any) -> Any:
        """A task that yields runs only now. Its result is what it returns in the end."""
        while inspect.isgenerator(returned):
            try:
                yielded = next(returned)
            except StopIteration as end:
                returned = end.value
            else:
                if isinstance(yielded, Metadata):
                    self.describe(yielded)
                elif returned.gi_code.co_name == "<genexpr>":
                    raise Invalid("A generator expression cannot be passed on. Return a list.")
                else:
                    kind = type(yielded).__name__
                    self._warn(f"The task yielded a {kind}, which is not Metadata and is left out.")
        if isinstance(returned, Metadata):
            return self.describe(returned)
        return returned

    def describe(self, metadata: Metadata) -> None:
        alias = metadata.alias
        if alias is not None and alias not in self:
            self._warn(f"{alias!r} is not an outlet of this task, so nothing goes through it.")
            alias = None
        direct = alias is None or metadata.asset in self
        draft = self[metadata.asset] if direct else self._through_alias(metadata)
        if alias is not None:
            draft.aliases.add(alias.name)
        if metadata.dedup_key:
            draft.by_dedup_key.setdefault(metadata.dedup_key, {}).update(metadata.extra)
        else:
            draft.extra = {**draft.extra, **metadata.extra}

    def _through_alias(self, metadata: Metadata) -> Draft:
        asset = metadata.asset
        if isinstance(asset, AssetUriRef):
            asset = asset.as_asset
        if not isinstance(asset, Asset):
            raise Invalid("An alias needs the asset's URI. Give the Asset, or Asset.ref(uri=...).")
        content = [json_extra(asset.name, metadata.extra), metadata.dedup_key]
        identity = (asset, json.dumps(content, sort_keys=True))
        return self._through_aliases.setdefault(identity, Draft(asset, self))

    def finished(self) -> tuple[OutletEvent, ...]:
        drafts = [(each, draft) for each, draft in self._drafts.items() if isinstance(each, Asset)]
        drafts += [(asset, draft) for (asset, _), draft in self._through_aliases.items()]
        events = tuple(event for asset, draft in drafts for event in self._events(asset, draft))
        if len(events) > limits.EVENTS_PER_TRY:
            raise Invalid(
                f"The task has {len(events):,} events. The limit is {limits.EVENTS_PER_TRY:,}."
            )
        return events

    def _events(self, asset: Asset, draft: Draft) -> Iterator[OutletEvent]:
        """An outlet about which nothing was said is left out: the runner gives it its event."""
        if not (draft.extra or draft.partition_keys or draft.aliases or draft.by_dedup_key):
            return
        ref = AssetRef(name=asset.name, uri=asset.uri, group=asset.group)
        aliases = tuple(sorted(draft.aliases))
        of_aliases = [self._drafts[AssetAlias(name)] for name in aliases]
        keys = draft.partition_keys.union(*(each.partition_keys for each in of_aliases))
        shared = {name: value for each in of_aliases for name, value in each.extra.items()}
        shared |= json_extra(asset.name, draft.extra)
        for dedup_key, own in draft.by_dedup_key.items() or [("", {})]:
            extra = json_extra(asset.name, shared | own)
            refuse_secrets(extra)
            for key in sorted(keys) or [""]:
                yield OutletEvent(
                    asset_id=ref.id,
                    extra=extra,
                    partition_key=key or None,
                    dedup_key=dedup_key or None,
                    aliases=aliases,
                    asset=ref if aliases else None,
                )

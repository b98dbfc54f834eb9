"""The context's `task_state_store` and `asset_state_store`."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

from tidegate.errors import Invalid
from tidegate.model.events import AliasLink
from tidegate.model.manifest import asset_id
from tidegate.model.state import asset_state_folder
from tidegate.ports import Blobs, Clock, Reader
from tidegate.runtime.context.event_reader import AssetKey, asset_of, find
from tidegate.sdk.assets.assets import Asset, AssetAlias, AssetReference, NamedAsset
from tidegate.sdk.state import NEVER_EXPIRE
from tidegate.sdk.values import duration, optional
from tidegate.state import State


class StateStore:
    def __init__(self, state: Callable[[], State]) -> None:
        self._state = state

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def get(self, key: str, default: Any = None) -> Any:
        entry = self._state().find(key)
        return entry.value if entry else default

    def set(self, key: str, value: Any, *, retention: timedelta | None = None) -> None:
        limit = None if retention == NEVER_EXPIRE else optional(duration, "retention", retention)
        self._state().put(key, value, limit)

    def delete(self, key: str) -> None:
        self._state().delete(key)

    def clear(self) -> None:
        self._state().clear()

    async def aget(self, key: str, default: Any = None) -> Any:
        return await _in_thread(self.get, key, default)

    async def aset(self, key: str, value: Any, *, retention: timedelta | None = None) -> None:
        await _in_thread(self.set, key, value, retention=retention)

    async def adelete(self, key: str) -> None:
        await _in_thread(self.delete, key)

    async def aclear(self) -> None:
        await _in_thread(self.clear)


async def _in_thread(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    import asyncio  # Slow to import, and seldom needed.

    return await asyncio.to_thread(function, *args, **kwargs)


class AssetStateStores(StateStore):
    """A store for each asset. With only one asset, it is that asset's store too."""

    def __init__(
        self, named: Iterable[NamedAsset], store: Reader, blobs: Blobs, clock: Clock
    ) -> None:
        super().__init__(self._of_only_asset)
        self._named, self._store, self._blobs, self._clock = list(named), store, blobs, clock

    def __getitem__(self, key: AssetKey) -> StateStore:
        if not isinstance(asset := find(self._assets, key), Asset):
            raise KeyError(f"{key!r} is not among this task's assets. Add it to inlets=.")
        return StateStore(partial(self._of_asset, asset))

    @cached_property
    def _assets(self) -> list[Asset]:
        assets = []
        for each in self._named:
            if isinstance(each, AssetAlias):
                links = self._store.query(AliasLink.of_alias(each.name))
                assets += [asset_of(link.asset) for link in links]
            elif isinstance(each, Asset | AssetReference):
                assets.append(each if isinstance(each, Asset) else each.as_asset)
        return list({asset.uri: asset for asset in assets}.values())

    def _of_only_asset(self) -> State:
        if len(self._assets) != 1:
            raise Invalid(
                f"The task has {len(self._assets)} assets among its inlets and outlets. "
                "Say which is meant, as in asset_state_store[orders]."
            )
        return self._of_asset(self._assets[0])

    def _of_asset(self, asset: Asset) -> State:
        return State(asset_state_folder(asset_id(asset.uri)), self._blobs, self._clock)

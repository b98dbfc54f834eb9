"""Sensors for asset events, EventBridge events and signals. Each returns the one that it found.

All three are stored as they come, so one that came before the wait began is found too.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.manifest import asset_id
from tidegate.model.topics import Signal, asset_topic, signal_topic
from tidegate.sdk.assets.assets import Asset
from tidegate.sdk.context import Context
from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.wait import Wait, moment_of
from tidegate.sensors.base import PokeReturnValue, WokenSensor, context_for
from tidegate.triggers.eventbridge import EventBridgeTrigger

Since = datetime | timedelta | str | None
Match = Mapping[str, Any] | Callable[..., object] | None

# A signal is stamped before it is stored, so a look goes back over the end of the last one.
_OVERLAP = timedelta(minutes=15)


class _EventSensor(WokenSensor):
    def __init__(self, *, since: Since = None, **kwargs: Any) -> None:
        """By default `since` is when the run was queued. A timedelta goes back from there."""
        super().__init__(**kwargs)
        self.since = since

    def _start(self) -> datetime:
        if self.since is None or isinstance(self.since, timedelta):
            return wait_context().run.queued_at - (self.since or timedelta())
        start: datetime = wait_context().kept.setdefault("since", moment_of("since", self.since))
        return start


class AssetEventSensor(_EventSensor):
    """Done once the asset's newest event is from `since` or later. It uses up no event."""

    template_fields: Sequence[str] = ("since",)

    def __init__(self, *, asset: Asset, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(asset, Asset):
            raise Invalid(f"asset takes one Asset, such as Asset('orders'), not {asset!r}.")
        self.asset = asset
        if asset not in self.inlets:
            self.inlets.append(asset)

    def look(self, context: Context) -> PokeReturnValue | Wait:
        identity, start = asset_id(self.asset.uri), self._start()
        event = wait_context().latest_event(identity)
        if event and event.status == "valid" and event.timestamp >= start:
            fields = ("id", "timestamp", "extra", "partition_key")
            return PokeReturnValue(True, {name: getattr(event, name) for name in fields})
        what = f"an event on asset {self.asset.name} since {start.isoformat()}"
        return Wait(what, topics=(asset_topic(identity),))


class _StoredSignalSensor(_EventSensor):
    def __init__(self, *, match: Match = None, **kwargs: Any) -> None:
        """`match` is fields that the payload must have, or a function that is given it."""
        super().__init__(**kwargs)
        self.match = match

    def _first(self, name: str, what: str, context: Context) -> PokeReturnValue | Wait:
        kept, now, start = wait_context().kept, wait_context().now(), self._start()
        for signal in wait_context().signals(name, max(start, kept.get("read_until", start))):
            if self._matches(signal.payload, context):
                return PokeReturnValue(True, signal.payload)
        kept["read_until"] = now - _OVERLAP
        return Wait(f"{what} since {start.isoformat()}", topics=(signal_topic(name),))

    def _matches(self, payload: dict[str, Any], context: Context) -> bool:
        if callable(self.match):
            return bool(self.match(payload, **context_for(self.match, context)))
        return _holds(self.match or {}, payload)


class SignalSensor(_StoredSignalSensor):
    """Done once an outside job has posted `name` to `/api/v2/signals`. It returns the payload."""

    template_fields: Sequence[str] = ("name", "match", "since")

    def __init__(self, *, name: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.name = name

    def look(self, context: Context) -> PokeReturnValue | Wait:
        name = str(self.name).strip()
        if not 0 < len(name) <= limits.ID_CHARS or name.startswith("@"):
            raise Invalid(
                f"A signal's name has 1 to {limits.ID_CHARS} characters, and does not start with "
                f"@: {name!r}"
            )
        return self._first(name, f"the signal {name}", context)


class EventBridgeSensor(_StoredSignalSensor):
    """`pattern` becomes a rule at the deploy. `match` picks this run's event among the rule's."""

    template_fields: Sequence[str] = ("match", "since")

    def __init__(
        self, *, pattern: Mapping[str, Any] | str, bus: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.pattern = pattern
        self.bus = bus
        self._rule = EventBridgeTrigger(pattern, bus).event_pattern

    def look(self, context: Context) -> PokeReturnValue | Wait:
        what = f"an EventBridge event like {self._rule.pattern}"
        return self._first(Signal.of_pattern(self._rule.id), what, context)


def _holds(wanted: object, found: object) -> bool:
    if isinstance(wanted, Mapping):
        return isinstance(found, Mapping) and all(
            name in found and _holds(value, found[name]) for name, value in wanted.items()
        )
    if isinstance(wanted, list) and not isinstance(found, list):
        return any(_holds(each, found) for each in wanted)
    # A template gives text, where the payload may have a number.
    return wanted == found or (isinstance(found, int | float) and wanted == str(found))

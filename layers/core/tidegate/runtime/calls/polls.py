"""One turn of a polled watcher."""

import json
from collections.abc import AsyncIterator
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid, NotFound
from tidegate.model.orders import PollOrder, PollReply
from tidegate.runtime.context.event_reader import asset_of
from tidegate.runtime.context.state_stores import AssetStateStores
from tidegate.runtime.process.tracebacks import one_line
from tidegate.runtime.session import INTERRUPTIONS, Surroundings
from tidegate.runtime.waits.deferrals import built
from tidegate.scheduling.secrets import refuse_secrets
from tidegate.sdk.assets.assets import Asset
from tidegate.sdk.waits.trigger import BaseEventTrigger, BaseTrigger, TriggerEvent

# A turn ends once its payloads add up to this, so that the one which passes it still fits.
_PAYLOAD_BYTES = limits.INLINE_OUTCOME_BYTES // 2


def poll(order: PollOrder, around: Surroundings) -> PollReply:
    from tidegate.runtime.waits.slices import run_slice  # Its asyncio is slow to import.

    payloads: list[Any] = []
    state = AssetStateStores([asset_of(order.asset)], around.store, around.blobs, around.clock)
    with around.dags.open_assets(order) as load_assets:
        try:
            with around.limits.for_task():
                trigger = _trigger_of(order, load_assets())
                first = run_slice(_Recording(trigger, state, payloads))
                if first.sleep and not payloads:
                    # It may sleep before it looks. The time since the last turn stands for that.
                    run_slice(_Recording(trigger, state, payloads), slept=[first.sleep.place])
        except INTERRUPTIONS:
            raise
        except BaseException as error:
            return PollReply(payloads=tuple(payloads), error=one_line(error))
    return PollReply(payloads=tuple(payloads))


def _trigger_of(order: PollOrder, declared: list[Asset]) -> BaseEventTrigger:
    for watcher in (
        w for asset in declared if asset.uri == order.asset.uri for w in asset.watchers
    ):
        if watcher.name == order.watcher and isinstance(watcher.trigger, BaseEventTrigger):
            return watcher.trigger
    raise NotFound(
        f"In the worker, {order.file} gives {order.asset.name} no watcher {order.watcher}. "
        "A file must declare the same assets wherever it is imported."
    )


class _Recording(BaseTrigger):
    """Keeps each payload as it comes, so that an error later in the turn loses none."""

    def __init__(self, declared: BaseTrigger, state: AssetStateStores, payloads: list[Any]) -> None:
        super().__init__()
        # A new one, so that a warm worker behaves as a cold one does.
        path, arguments = declared.serialize()
        # One such as `MessageQueueTrigger` gives the trigger that it stands for.
        is_own = path.endswith(f".{type(declared).__name__}") or not path.startswith("airflow.")
        self._trigger = type(declared)(**arguments) if is_own else built(path, arguments)
        vars(self._trigger).update(asset_state_store=state)
        self._payloads = payloads

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return self._trigger.serialize()

    async def run(self) -> AsyncIterator[TriggerEvent]:
        size = 0
        async for event in self._trigger.run():
            text = _encoded(event)
            self._payloads.append(json.loads(text))
            yield event
            if (size := size + len(text) + 1) >= _PAYLOAD_BYTES:
                return

    async def cleanup(self) -> None:
        await self._trigger.cleanup()


def _encoded(event: object) -> str:
    if not isinstance(event, TriggerEvent):
        raise Invalid(f"The trigger yielded {type(event).__name__}, not a TriggerEvent.")
    try:
        text = json.dumps(event.payload, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise Invalid(f"A watcher's payload must be made of JSON values: {error}.") from None
    if len(text) > _PAYLOAD_BYTES:
        raise Invalid(f"A payload has {len(text):,} bytes. The limit is {_PAYLOAD_BYTES:,}.")
    refuse_secrets(event.payload, "payload")
    return text

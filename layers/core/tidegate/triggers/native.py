"""The triggers that come with Tidegate. They need no slices, since each says what to wait on."""

from abc import abstractmethod
from collections.abc import AsyncIterator
from typing import Any

from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.trigger import BaseTrigger, TriggerEvent
from tidegate.sdk.waits.wait import Wait

_POLL_SECONDS = 60


class NativeTrigger(BaseTrigger):
    @abstractmethod
    def look(self) -> TriggerEvent | Wait:
        """Its event, if what it waits for has happened."""

    def _serialized(self, *names: str) -> tuple[str, dict[str, Any]]:
        kind = type(self)
        return f"{kind.__module__}.{kind.__qualname__}", {n: getattr(self, n) for n in names}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        """For a user's trigger that builds on this one."""
        import asyncio

        while isinstance(found := self.look(), Wait):
            left = (
                (found.until - wait_context().now()).total_seconds()
                if found.until
                else _POLL_SECONDS
            )
            await asyncio.sleep(left)
        yield found

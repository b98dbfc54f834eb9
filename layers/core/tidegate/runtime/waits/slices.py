"""Runs an async trigger for one bounded slice.

A generator cannot be stored, so each slice starts it again. To let it get past a long
`asyncio.sleep`, the slice ends there and names the place. The caller waits that long with no
worker, and a later slice passes over the sleep at that place, once.
"""

import asyncio
import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.sdk.waits.trigger import BaseTrigger, TriggerEvent


class Sleep(NamedTuple):
    place: str
    seconds: float


@dataclass
class Slice:
    events: list[TriggerEvent] = field(default_factory=list)
    # The generator came to its end.
    ended: bool = False
    # The sleep that did not fit, if that is what ended the slice.
    sleep: Sleep | None = None


def run_slice(
    trigger: BaseTrigger,
    seconds: float = limits.TRIGGER_SLICE_SECONDS,
    *,
    most: int = limits.EVENTS_PER_TRY,
    slept: Collection[str] = (),
) -> Slice:
    """Until it has yielded `most` events, ends, or runs out of time. Its errors are raised."""
    loop = _SliceLoop(seconds, slept)
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        try:
            runner.run(loop.collect(trigger, most))
        finally:
            runner.run(asyncio.wait_for(trigger.cleanup(), seconds))
    return loop.slice


class _SliceLoop(asyncio.SelectorEventLoop):
    def __init__(self, seconds: float, slept: Collection[str]) -> None:
        super().__init__()
        self.slice = Slice()
        self._end = self.time() + seconds
        self._slept = set(slept)
        self._reader: asyncio.Task[None] | None = None

    async def collect(self, trigger: BaseTrigger, most: int) -> None:
        reader = self._reader = self.create_task(self._read(trigger, most))
        self.call_at(self._end, self._stop_reading)
        with suppress(asyncio.CancelledError):
            await reader

    def _stop_reading(self) -> None:
        reader, self._reader = self._reader, None
        if reader:
            reader.cancel()

    async def _read(self, trigger: BaseTrigger, most: int) -> None:
        name, events = type(trigger).__name__, trigger.run()
        if not hasattr(events, "__aiter__"):
            raise Invalid(f"{name}.run must be an async def that yields a TriggerEvent.")
        async for event in events:
            if not self._reader:
                # It answers the end of its slice, and not anything that happened.
                return
            if not isinstance(event, TriggerEvent):
                raise Invalid(f"{name} yielded {type(event).__name__}, not a TriggerEvent.")
            self.slice.events.append(event)
            if len(self.slice.events) >= most:
                return
        self.slice.ended = self._reader is not None

    def call_later(  # type: ignore[override]
        self, delay: float, callback: Callable[..., object], *args: Any, **options: Any
    ) -> asyncio.TimerHandle:
        frame = inspect.currentframe()
        caller = frame.f_back if frame else None
        # Other timers are time-outs, and other tasks' sleeps do not hold the trigger up.
        sleeping = caller and caller.f_code is asyncio.sleep.__code__
        if caller and sleeping and asyncio.current_task() is self._reader:
            place = _place(caller.f_back)
            if place in self._slept:
                self._slept.remove(place)
                delay = 0
            elif self.time() + delay >= self._end:
                self.slice.sleep = Sleep(place, delay)
                self.call_soon(self._stop_reading)
        return super().call_later(delay, callback, *args, **options)


def _place(frame: FrameType | None) -> str:
    """The lines of the trigger's code that lead to a sleep."""
    lines = []
    while frame and frame.f_code.co_filename != __file__:
        lines.append(f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}")
        frame = frame.f_back
    return " from ".join(lines)

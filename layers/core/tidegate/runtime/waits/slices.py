"""Runs an async trigger for one slice.

A generator cannot be stored, so each slice starts it again. To let it get past a long
`asyncio.sleep`, the slice ends there and names the place. The caller waits that long with no
worker, and a later slice passes over the sleep at that place, once.

A slice ends only while the trigger rests. A request that is cut off would be sent again.
"""

import asyncio
import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.runtime.waits.watched_loop import Sleep, WatchedLoop
from tidegate.sdk.waits.trigger import BaseTrigger, TriggerEvent

_LOOK_SECONDS = 0.05
# How long a request in the background may hold up a trigger that itself sleeps. Also how long a
# trigger may be silent, and still count as one that asks again and again.
_GRACE_SECONDS = 60
# For a trigger to stop its job, and again to tidy up. Airflow allows as much.
_KILL_SECONDS = 30
# With this message Airflow tells a trigger that a person has stopped its task.
_USER_ACTION = "__airflow_user_action__"


@dataclass
class Slice:
    events: list[TriggerEvent] = field(default_factory=list)
    # The generator came to its end.
    ended: bool = False
    # The sleep that did not fit, if that is what ended the slice.
    sleep: Sleep | None = None
    # The spans of the `asyncio.timeout` and `wait_for` that it was within.
    timeouts: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Patience:
    """How long a slice may last, in seconds, if its trigger does not rest."""

    # For one that goes from request to request.
    while_active: float = _GRACE_SECONDS
    at_most: float = _GRACE_SECONDS
    # A sleep of this length ends the slice, even though it would fit.
    longest_sleep: float = math.inf
    # What is left of a sleep that is passed over.
    passing_sleep: float = 0


class _SliceOver(BaseException):
    """Unwinds a trigger. Many take a `CancelledError` as the order to stop their job."""


def run_slice(
    trigger: BaseTrigger,
    seconds: float = limits.TRIGGER_SLICE_SECONDS,
    *,
    most: int = limits.EVENTS_PER_TRY,
    slept: Collection[str] = (),
    patience: Patience | None = None,
    goes_on: bool = False,
) -> Slice:
    """Until it has yielded `most` events, ends, or runs out of time. Its errors are raised.

    If its wait `goes_on` after a slice that comes to nothing, there is no `cleanup` then.
    """
    patience = patience or Patience()
    loop = WatchedLoop(slept, patience.passing_sleep)
    reading = _Reading(loop, seconds, patience)
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        over = True
        try:
            runner.run(reading.collect(trigger, most))
            over = bool(reading.slice.events or reading.slice.ended)
        except BaseException as error:
            # What is no error has stopped the task, and `kill_trigger` follows.
            over = isinstance(error, Exception)
            reading.interrupt()
            raise
        finally:
            if over or not goes_on:
                runner.run(asyncio.wait_for(trigger.cleanup(), seconds))
    return reading.slice


def kill_trigger(trigger: BaseTrigger) -> None:
    """Has it stop its outside job, as Airflow's triggerer would."""
    loop = WatchedLoop((), 0)

    async def kill() -> None:
        try:
            if _stops_when_cancelled(trigger):
                await _Reading(loop, 0, Patience(), cancels=True).collect(trigger, 1)
            await asyncio.wait_for(trigger.on_kill(), _KILL_SECONDS)
        finally:
            await asyncio.wait_for(trigger.cleanup(), _KILL_SECONDS)

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(kill())


def _stops_when_cancelled(trigger: BaseTrigger) -> bool:
    """As triggers did before there was `on_kill`. Such a one has to be running to hear of it."""
    kind = type(trigger)
    names = getattr(getattr(kind.run, "__code__", None), "co_names", ())
    return kind.on_kill is BaseTrigger.on_kill and "CancelledError" in names


class _Reading:
    def __init__(
        self, loop: WatchedLoop, seconds: float, patience: Patience, cancels: bool = False
    ) -> None:
        self.slice = Slice()
        self._loop = loop
        self._patience = patience
        self._cancels = cancels
        self._start = loop.time()
        self._end = self._start + seconds
        self._reader: asyncio.Task[None] | None = None

    async def collect(self, trigger: BaseTrigger, most: int) -> None:
        reader = self._reader = self._loop.create_task(self._read(trigger, most))
        self._loop.on_sleep = self._consider
        self._look()
        with suppress(asyncio.CancelledError, _SliceOver):
            await reader
        self._reader = None

    def interrupt(self) -> None:
        reader, self._reader = self._reader, None
        if not reader or reader.done():
            return
        if self._cancels:
            reader.cancel(_USER_ACTION)
        elif not self._loop.raise_in(reader, _SliceOver()):
            reader.cancel()
        # It may catch either, and carry on.
        self._loop.call_later(_KILL_SECONDS, reader.cancel)

    async def _read(self, trigger: BaseTrigger, most: int) -> None:
        name = type(trigger).__name__
        events: Any = trigger.run()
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

    def _look(self) -> None:
        self._consider()
        if self._reader:
            self._loop.call_later(_LOOK_SECONDS, self._look)

    def _consider(self) -> None:
        if self._reader and not self._reader.done() and self._is_over(self._reader):
            self.slice.sleep = self._loop.sleep_of(self._reader)
            self.slice.timeouts = tuple(span for _, span in self._loop.timeouts())
            self.interrupt()

    def _is_over(self, reader: asyncio.Task[None]) -> bool:
        loop, patience, now = self._loop, self._patience, self._loop.time()
        if now >= max(self._start + patience.at_most, self._end):
            return True
        if not loop.all_rest():
            if loop.is_asleep(reader):
                return now >= self._end + _GRACE_SECONDS
            return now >= self._start + patience.while_active and (
                now - loop.last_active < min(_GRACE_SECONDS, patience.while_active / 2)
            )
        if now >= self._end:
            return True
        sleep = loop.sleep_of(reader)
        if not sleep or any(when < min(sleep.until, self._end) for when, _ in loop.timeouts()):
            return False
        return sleep.until >= self._end or sleep.seconds >= patience.longest_sleep

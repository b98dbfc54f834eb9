"""An event loop that can tell whether its tasks rest, or are in the middle of a request."""

import asyncio
import inspect
import selectors
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple
from weakref import WeakSet

_ASYNCIO = Path(asyncio.__file__).parent
# A future that one of these makes is a sleep, or waits for other tasks.
_RESTING = {str(_ASYNCIO / name) for name in ("tasks.py", "taskgroups.py", "timeouts.py")}
# Some libraries wait for a socket with these, too.
_SIGNALLING = {str(_ASYNCIO / name) for name in ("locks.py", "queues.py")}


class Sleep(NamedTuple):
    # The lines of the trigger's code that lead to it, and their functions.
    place: str
    functions: tuple[CodeType, ...]
    seconds: float
    # By the loop's clock.
    until: float
    # How often this slice has slept there in full.
    earlier: int


class WatchedLoop(asyncio.SelectorEventLoop):
    def __init__(self, slept: Collection[str], passing_sleep: float) -> None:
        """The first sleep at each place in `slept` lasts only for `passing_sleep`."""
        self._sockets = selectors.DefaultSelector()
        super().__init__(self._sockets)
        self.on_sleep: Callable[[], None] = lambda: None
        self.last_active = self.time()
        self._slept = set(slept)
        self._passing_sleep = passing_sleep
        self._resting: WeakSet[asyncio.Future[Any]] = WeakSet()
        self._signalled: WeakSet[asyncio.Future[Any]] = WeakSet()
        self._passing: WeakSet[asyncio.Future[Any]] = WeakSet()
        self._sleeps: dict[asyncio.Future[Any], Sleep] = {}
        self._counts: Counter[str] = Counter()
        self._timeouts: list[tuple[asyncio.TimerHandle, float]] = []

    def all_rest(self) -> bool:
        return all(self._rests(_awaited(task)) for task in asyncio.all_tasks(self))

    def is_asleep(self, task: asyncio.Task[Any]) -> bool:
        return _awaited(task) in self._sleeps

    def sleep_of(self, task: asyncio.Task[Any]) -> Sleep | None:
        """Its own, or else the first to end among those of the tasks that it may wait for."""
        first = min(self._sleeps.values(), key=lambda sleep: sleep.until, default=None)
        return self._sleeps.get(_awaited(task), first)

    def timeouts(self) -> list[tuple[float, float]]:
        """Those that are running, each with its end and its span."""
        self._timeouts = [
            (timer, span)
            for timer, span in self._timeouts
            if not timer.cancelled() and timer.when() > self.time()
        ]
        return [(timer.when(), span) for timer, span in self._timeouts]

    def raise_in(self, task: asyncio.Task[Any], error: BaseException) -> bool:
        """False if it is not waiting."""
        awaited = _awaited(task)
        if isinstance(awaited, asyncio.Task):
            return self.raise_in(awaited, error)
        if awaited is None or awaited.done():
            return False
        awaited.set_exception(error)
        return True

    def create_future(self) -> asyncio.Future[Any]:
        future = super().create_future()
        file = _caller().f_code.co_filename
        if file in _RESTING:
            self._resting.add(future)
        else:
            self.last_active = self.time()
            if file in _SIGNALLING:
                self._signalled.add(future)
        return future

    def call_later(  # type: ignore[override]
        self, delay: float, callback: Callable[..., object], *args: Any, **options: Any
    ) -> asyncio.TimerHandle:
        caller = _caller()
        if caller.f_code is asyncio.sleep.__code__:
            delay = self._begin_sleep(args[0], delay, caller)
        timer = super().call_later(delay, callback, *args, **options)
        if caller.f_code is not asyncio.sleep.__code__ and caller.f_code.co_filename in _RESTING:
            self._timeouts.append((timer, delay))
        return timer

    def call_at(  # type: ignore[override]
        self, when: float, callback: Callable[..., object], *args: Any, **options: Any
    ) -> asyncio.TimerHandle:
        timer = super().call_at(when, callback, *args, **options)
        if _caller().f_code.co_filename in _RESTING:
            self._timeouts.append((timer, when - self.time()))
        return timer

    def _begin_sleep(self, future: asyncio.Future[Any], delay: float, frame: FrameType) -> float:
        frames = _frames_to(frame)
        place = " from ".join(f"{Path(f.f_code.co_filename).name}:{f.f_lineno}" for f in frames)
        if place in self._slept:
            self._slept.remove(place)
            self._passing.add(future)
            return min(delay, self._passing_sleep)
        functions = tuple(each.f_code for each in frames)
        sleep = Sleep(place, functions, delay, self.time() + delay, self._counts[place])
        self._sleeps[future] = sleep
        self._counts[place] += 1
        future.add_done_callback(self._sleeps.pop)
        self.call_soon(self.on_sleep)
        return delay

    def _rests(self, awaited: Any) -> bool:
        if awaited is None or awaited.done() or awaited in self._passing:
            return False
        if awaited in self._signalled:
            # The one socket that is always there is the loop's own.
            return len(self._sockets.get_map()) == 1
        # What `gather` returns has no public class.
        joins = isinstance(awaited, asyncio.Task) or type(awaited).__name__ == "_GatheringFuture"
        return joins or awaited in self._resting


def _awaited(task: asyncio.Task[Any]) -> Any:
    """The future that it is suspended on. asyncio has no public way to ask."""
    return task._fut_waiter  # type: ignore[attr-defined]


def _caller() -> FrameType:
    frame = inspect.currentframe()
    assert frame and frame.f_back and frame.f_back.f_back
    return frame.f_back.f_back


def _frames_to(sleep: FrameType) -> list[FrameType]:
    """The coroutines between the sleep and whatever of ours, or of the loop's, runs them."""
    frames, frame = [], sleep.f_back
    while frame and frame.f_globals["__name__"] not in (f"{__package__}.slices", "asyncio.events"):
        frames.append(frame)
        frame = frame.f_back
    return frames

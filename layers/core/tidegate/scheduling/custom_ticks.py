"""The ticks of a user's own timetable. This runs in a worker, never in the control plane.

The timetable is always asked with `catchup=True`. Told otherwise it would skip ahead by the wall
clock, and a late wake-up would lose the very tick it came for. Skipping is done by the caller.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice, takewhile

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.ticks import Tick
from tidegate.partitions.base import checked_key
from tidegate.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable
from tidegate.zones import INSTANT, as_pendulum, utc

# A moment within about this many ticks is walked to; one further away is jumped to.
_WALK = 1_000
# A timetable only steps forward, so reading backwards goes by blocks of this many ticks.
_BLOCK = 200


@dataclass(frozen=True, kw_only=True)
class CustomTicks:
    timetable: Timetable
    earliest: datetime
    latest: datetime | None
    # The tick to go on from. Nothing up to it is asked for again.
    last: Tick | None

    def after(self, moment: datetime) -> Iterator[Tick]:
        return (tick for tick in self._from_before(moment, 1) if tick.run_after > moment)

    def until(self, moment: datetime) -> Iterator[Tick]:
        while block := self._block_until(moment):
            yield from reversed(block)
            moment = block[0].run_after - INSTANT

    def _block_until(self, moment: datetime) -> deque[Tick]:
        ticks = self._from_before(moment, _BLOCK)
        return deque(takewhile(lambda tick: tick.run_after <= moment, ticks), _BLOCK)

    def _from_before(self, moment: datetime, margin: int) -> Iterator[Tick]:
        """Ticks in order, beginning about `margin` ticks before `moment` if there are any."""
        for passed, tick in enumerate(self._approach(moment, margin)):
            if passed > limits.CUSTOM_TIMETABLE_STEPS and tick.run_after <= moment:
                raise self._fault(
                    f"gave more than {limits.CUSTOM_TIMETABLE_STEPS:,} runs on the way to "
                    f"{moment.isoformat()}. It should begin at restriction.earliest"
                )
            if tick.run_after >= self.earliest:
                yield tick

    def _approach(self, moment: datetime, margin: int) -> Iterator[Tick]:
        walk = self._walk(self.last, self.earliest)
        head = list(islice(walk, 2))
        if len(head) == 2:
            origin = max(self.earliest, self.last.interval_end) if self.last else self.earliest
            period = head[1].run_after - head[0].run_after
            # Jump by whole periods: a timetable that counts from `earliest` keeps its phase.
            periods = (min(moment, self.latest or moment) - origin) // period
            while periods > _WALK and margin < periods:
                jump = self._walk(None, origin + (periods - margin) * period)
                if (first := next(jump, None)) and first.run_after <= moment:
                    return chain([first], jump)
                margin *= 2
        return chain(head, walk)

    def _walk(self, last: Tick | None, earliest: datetime) -> Iterator[Tick]:
        latest = as_pendulum(self.latest) if self.latest else None
        restriction = TimeRestriction(as_pendulum(earliest), latest, catchup=True)
        previous = None
        while last := self._next(last, restriction):
            # `previous` starts empty, as the tick we go on from may be another schedule's.
            if previous and last.run_after <= previous.run_after:
                raise self._fault(
                    f"does not advance: after the run at {previous.run_after.isoformat()} "
                    f"it gave {last.run_after.isoformat()}"
                )
            if self.latest and last.interval_start > self.latest:
                return
            yield (previous := last)

    def _next(self, last: Tick | None, restriction: TimeRestriction) -> Tick | None:
        last_info = None
        if last:
            interval = DataInterval(
                as_pendulum(last.interval_start), as_pendulum(last.interval_end)
            )
            dated = as_pendulum(last.logical_date) if last.partition_key else None
            last_info = DagRunInfo(as_pendulum(last.run_after), interval, dated, last.partition_key)
        with _blaming(self.timetable):
            info = self.timetable.next_dagrun_info_v2(
                last_dagrun_info=last_info, restriction=restriction
            )
            if info is None:
                return None
            if not isinstance(info, DagRunInfo):
                raise TypeError(f"next_dagrun_info gave {info!r}, not a DagRunInfo or None")
            start, end = _checked(info.data_interval or DataInterval.exact(info.run_after))
            due = _aware(info.run_after)
            key = None if info.partition_key is None else checked_key(info.partition_key)
            date = _aware(info.partition_date) if key and info.partition_date else start
        return Tick(
            run_after=due,
            logical_date=date,
            interval_start=start,
            interval_end=end,
            partition_key=key,
        )

    def _fault(self, problem: str) -> Invalid:
        return Invalid(f"The timetable {type(self.timetable).__name__} {problem}.")


def inferred_interval(timetable: Timetable, logical_date: datetime) -> tuple[datetime, datetime]:
    with _blaming(timetable):
        return _checked(timetable.infer_manual_data_interval(run_after=as_pendulum(logical_date)))


@contextmanager
def _blaming(timetable: Timetable) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Invalid(
            f"The timetable {type(timetable).__name__} failed: {type(error).__name__}: {error}"
        ) from error


def _checked(interval: DataInterval) -> tuple[datetime, datetime]:
    start, end = map(_aware, interval)
    if end < start:
        raise ValueError(f"its interval ends at {end.isoformat()}, before it starts")
    return start, end


def _aware(moment: datetime) -> datetime:
    if moment.tzinfo is None:
        raise ValueError(f"it gave {moment.isoformat()}, which has no time zone")
    return utc(moment)

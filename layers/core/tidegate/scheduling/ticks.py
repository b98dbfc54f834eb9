"""Which runs a time schedule asks for. No I/O and no clock: the time is part of each question."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain, islice, takewhile

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.ticks import (
    CUSTOM,
    Between,
    Coming,
    CountBetween,
    CountDue,
    Due,
    LastComplete,
    Manual,
    Tick,
    TickAnswer,
    TickQuestion,
    TimeSchedule,
    Watermark,
)
from tidegate.scheduling.custom_ticks import CustomTicks, inferred_interval
from tidegate.scheduling.tick_sources import TickSource, built_in_ticks
from tidegate.timetables import (
    ContinuousTimetable,
    CronPartitionTimetable,
    DeltaDataIntervalTimetable,
    DeltaTriggerTimetable,
    EventsTimetable,
    OnceTimetable,
    Timetable,
)
from tidegate.timetables.periodic import PeriodicTimetable, TriggerTimetable
from tidegate.zones import EPOCH, INSTANT, utc

_GRACE = timedelta(seconds=limits.MISSED_TICK_GRACE_SECONDS)


def is_periodic(schedule: TimeSchedule | None) -> bool:
    """Whether the schedule has slots that a backfill can fill."""
    return schedule is not None and schedule.periodic


def answer(timetable: Timetable, schedule: TimeSchedule, question: TickQuestion) -> TickAnswer:
    """Raises `Invalid` for a range that cannot be backfilled, or a custom timetable that fails."""
    match question:
        case Due():
            return _due(timetable, schedule, question)
        case CountDue(watermark=watermark, now=now, cap=cap):
            owed = _owed(timetable, schedule, watermark, utc(now))
            return _count(_due_by(owed, now), cap)
        case Coming(watermark=watermark, now=now, limit=limit):
            coming = _coming(timetable, schedule, watermark, utc(now))
            return TickAnswer(ticks=tuple(islice(coming, limit)))
        case Between(limit=limit):
            return TickAnswer(ticks=tuple(islice(_slots(timetable, schedule, question), limit)))
        case CountBetween(start=start, end=end, now=now, anchor=anchor, cap=cap):
            everything = Between(start=start, end=end, now=now, anchor=anchor, limit=cap)
            return _count(_slots(timetable, schedule, everything), cap)
        case Manual(logical_date=logical_date):
            return TickAnswer(ticks=(_manual(timetable, schedule, utc(logical_date)),))
        case LastComplete(now=now):
            if not schedule.periodic:
                return TickAnswer()
            source = _live(timetable, schedule, Watermark(active_since=utc(now)))
            return TickAnswer(ticks=tuple(islice(source.until(utc(now)), 1)))


def _count(ticks: Iterable[Tick], cap: int) -> TickAnswer:
    return TickAnswer(count=sum(1 for _ in islice(ticks, cap + 1)))


def _due_by(ticks: Iterable[Tick], now: datetime) -> Iterator[Tick]:
    return takewhile(lambda tick: tick.run_after <= now, ticks)


def _due(timetable: Timetable, schedule: TimeSchedule, question: Due) -> TickAnswer:
    if question.busy and isinstance(timetable, ContinuousTimetable):
        return TickAnswer()
    now = utc(question.now)
    ticks: list[Tick] = []
    owed = _owed(timetable, schedule, question.watermark, now, held=question.held)
    for tick in owed:
        if tick.run_after > now or len(ticks) >= question.limit:
            upcoming = tuple(each.run_after for each in chain([tick], islice(owed, 1)))
            return TickAnswer(ticks=tuple(ticks), upcoming=upcoming)
        ticks.append(tick)
    return TickAnswer(ticks=tuple(ticks))


def _owed(
    timetable: Timetable,
    schedule: TimeSchedule,
    watermark: Watermark,
    now: datetime,
    *,
    held: bool = False,
) -> Iterator[Tick]:
    """Every tick that is still to get a run, past and future, oldest first."""
    if type(timetable) is OnceTimetable:
        return _once(schedule, watermark)
    if type(timetable) is ContinuousTimetable:
        return _continuous(schedule, watermark, now)
    source = _live(timetable, schedule, watermark)
    settled = _settled(timetable, schedule, watermark)
    cutoff = now if held else now - _GRACE
    # Of the ticks up to the cutoff, only the latest is still worth a run.
    if not schedule.catchup and cutoff > settled and (latest := next(source.until(cutoff), None)):
        settled = max(settled, latest.run_after - INSTANT)
    return source.after(settled)


def _coming(
    timetable: Timetable, schedule: TimeSchedule, watermark: Watermark, now: datetime
) -> Iterator[Tick]:
    if type(timetable) in (OnceTimetable, ContinuousTimetable):
        return (tick for tick in _owed(timetable, schedule, watermark, now) if tick.run_after > now)
    source = _live(timetable, schedule, watermark)
    return source.after(max(now, _settled(timetable, schedule, watermark)))


def _settled(timetable: Timetable, schedule: TimeSchedule, watermark: Watermark) -> datetime:
    """The moment up to which no tick is owed a run."""
    since = utc(watermark.active_since)
    done = [watermark.last.run_after] if watermark.last else []
    if schedule.catchup and (earliest := _earliest(schedule)):
        return max([earliest - INSTANT, *done])
    if done and done[0] >= since:
        return done[0]
    # The missed tick is the schedule's latest, so a DAG that is past its end date has none.
    endless = _live(timetable, replace(schedule, end_date=None), watermark)
    missed = next(endless.until(since), None)
    if missed and _starts_with(missed, timetable, schedule, watermark):
        return max([missed.run_after - INSTANT, *done])
    return since


def _starts_with(
    missed: Tick, timetable: Timetable, schedule: TimeSchedule, watermark: Watermark
) -> bool:
    """With catchup off: whether the last tick before the DAG became active gets a run."""
    as_airflow = schedule.semantics != "tidegate"
    if isinstance(timetable, EventsTimetable):
        return False
    if not isinstance(timetable, TriggerTimetable):
        return as_airflow or not schedule.periodic
    if as_airflow and (schedule.start_date or watermark.last):
        return True
    since = utc(watermark.active_since)
    return timetable.starts_with_missed(missed.run_after, since, lenient=as_airflow)


def _once(schedule: TimeSchedule, watermark: Watermark) -> Iterator[Tick]:
    at = schedule.start_date or utc(watermark.active_since)
    if watermark.last is None and at <= (schedule.end_date or at):
        yield Tick(run_after=at, logical_date=at, interval_start=at, interval_end=at)


def _continuous(schedule: TimeSchedule, watermark: Watermark, now: datetime) -> Iterator[Tick]:
    start = schedule.start_date or utc(watermark.active_since)
    due = max(now, start)
    if last := watermark.last:
        # No two runs share a logical date, even after an interval of no width.
        start = max(last.interval_end, last.logical_date + INSTANT)
        if due <= last.run_after:
            due = last.run_after + timedelta(seconds=1)
    if due <= (schedule.end_date or due):
        yield Tick(run_after=due, logical_date=start, interval_start=start, interval_end=due)


def _earliest(schedule: TimeSchedule) -> datetime | None:
    bounds = [schedule.start_date, schedule.catchup_from if schedule.catchup else None]
    return max(filter(None, bounds), default=None)


def _live(timetable: Timetable, schedule: TimeSchedule, watermark: Watermark) -> TickSource:
    """The ticks within the DAG's dates."""
    earliest = _earliest(schedule)
    if schedule.timetable == CUSTOM or not isinstance(timetable, PeriodicTimetable):
        # Most timetables need somewhere to begin; a year back has a tick of nearly any.
        earliest = earliest or datetime(watermark.active_since.year - 1, 1, 1, tzinfo=UTC)
        return CustomTicks(
            timetable=timetable, earliest=earliest, latest=schedule.end_date, last=watermark.last
        )
    return built_in_ticks(
        timetable,
        anchor=anchor_of(timetable, schedule, watermark),
        earliest=earliest,
        latest=schedule.end_date,
        widened=schedule.widened,
    )


def anchor_of(timetable: Timetable, schedule: TimeSchedule, watermark: Watermark) -> datetime:
    """A moment that the ticks of a fixed step pass through. It never depends on the time now."""
    since, last = utc(watermark.active_since), watermark.last
    origin = schedule.start_date or schedule.catchup_from or EPOCH
    if last and last.run_after > since:
        # `last` is one of this schedule's ticks, and saves calendar steps a long walk.
        return last.run_after
    if schedule.catchup:
        return origin
    if isinstance(timetable, DeltaDataIntervalTimetable):
        start = timetable.latest_complete_start(since, schedule.start_date)
        return max(start, origin, last.run_after if last else origin)
    if isinstance(timetable, DeltaTriggerTimetable) and schedule.semantics != "tidegate":
        # Airflow starts at once, unless the step after the previous run is still to come.
        if last and last.run_after + timetable.delta >= max(since, origin):
            return last.run_after
        return max(since, origin)
    return origin


def _slots(timetable: Timetable, schedule: TimeSchedule, question: Between) -> Iterator[Tick]:
    """A backfill's slots. The DAG's own dates do not bound them."""
    start, end, now = utc(question.start), utc(question.end), utc(question.now)
    _check_range(schedule, start, end)
    bounds: tuple[datetime, datetime] | None = (start, end)
    if isinstance(timetable, CronPartitionTimetable):
        # The range is one of partitions, which `run_offset` sets apart from their ticks.
        bounds = timetable.ticks_for(start, end)
    if start > now and (bounds is None or bounds[0] > now):
        raise Invalid(f"The range lies in the future: it starts at {start.isoformat()}.")
    if bounds is None:
        return iter(())
    start, end = bounds
    after = question.after
    source: TickSource
    if schedule.timetable == CUSTOM or not isinstance(timetable, PeriodicTimetable):
        last = None if question.backwards else after
        source = CustomTicks(timetable=timetable, earliest=start, latest=end, last=last)
    else:
        anchor = question.anchor or (after.run_after if after and not question.backwards else start)
        source = built_in_ticks(
            timetable, anchor=anchor, earliest=start, latest=end, widened=schedule.widened
        )
    if question.backwards:
        return source.until(min(now, after.run_after - INSTANT) if after else now)
    return _due_by(source.after(after.run_after if after else start - INSTANT), now)


def _check_range(schedule: TimeSchedule, start: datetime, end: datetime) -> None:
    if not schedule.periodic:
        raise Invalid(f"The schedule {schedule.summary!r} has no slots to backfill.")
    if start > end:
        raise Invalid(f"The range is reversed: {start.isoformat()} is after {end.isoformat()}.")


def _manual(timetable: Timetable, schedule: TimeSchedule, at: datetime) -> Tick:
    start, end = inferred_interval(timetable, at)
    if schedule.widened and isinstance(timetable, PeriodicTimetable):
        start = next(timetable.series(at).before(at), at)
    return Tick(run_after=at, logical_date=at, interval_start=start, interval_end=end)

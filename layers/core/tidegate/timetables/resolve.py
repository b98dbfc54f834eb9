"""From what a DAG's `schedule=` says to what the manifest stores, and back."""

import json
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from functools import partial
from typing import Any, Literal

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.ticks import CUSTOM, Semantics, TimeSchedule
from tidegate.timetables.assets import AssetAndTimeSchedule, AssetsWithTime, AssetTriggeredTimetable
from tidegate.timetables.base import Timetable
from tidegate.timetables.cron import NeverFires
from tidegate.timetables.deltas import Delta
from tidegate.timetables.events import EventsTimetable
from tidegate.timetables.interval import CronDataIntervalTimetable, DeltaDataIntervalTimetable
from tidegate.timetables.partitioned import (
    CronPartitionTimetable,
    PartitionedAssetTimetable,
    PartitionMappers,
)
from tidegate.timetables.periodic import TriggerTimetable
from tidegate.timetables.simple import ContinuousTimetable, OnceTimetable
from tidegate.timetables.trigger import (
    CalendarTimetable,
    CronTriggerTimetable,
    DeltaTriggerTimetable,
    MultipleCronTriggerTimetable,
)
from tidegate.zones import utc, zone, zone_name

# Deployed manifests hold these names, so they outlive any renaming of the classes.
_BUILT_IN: dict[str, type[Timetable]] = {
    "cron": CronTriggerTimetable,
    "crons": MultipleCronTriggerTimetable,
    "cron_partition": CronPartitionTimetable,
    "calendar": CalendarTimetable,
    "delta": DeltaTriggerTimetable,
    "cron_interval": CronDataIntervalTimetable,
    "delta_interval": DeltaDataIntervalTimetable,
    "events": EventsTimetable,
    "once": OnceTimetable,
    "continuous": ContinuousTimetable,
}
_STORED_NAMES = {kind: name for name, kind in _BUILT_IN.items()}

# "zero": start and end are the same moment. "widened": they would be in Airflow 3, but here the
# start is the tick before. "own": as the timetable defines it. "none": no schedule gives one.
IntervalKind = Literal["zero", "widened", "own", "none"]


@dataclass(frozen=True, kw_only=True)
class ResolvedSchedule:
    time: TimeSchedule | None
    timetable: Timetable | None
    # The asset, list or expression as the DAG gave it, or None.
    assets: Any
    batch: bool | None
    quiet_period: timedelta | None
    # Set if the DAG consumes its assets partition by partition.
    partitioned: PartitionMappers | None
    needs_both: bool
    # A name that `zones.zone` takes.
    timezone: str
    interval_kind: IntervalKind
    # Why the DAG's own schedule was set aside.
    idle_because: str | None = None


def resolve_schedule(
    schedule: object,
    *,
    timezone: str = "UTC",
    semantics: Semantics = "tidegate",
    start_date: datetime | None = None,
    end_date: datetime | None = None,
    catchup: bool = False,
    catchup_from: datetime | None = None,
) -> ResolvedSchedule:
    """The DAG's zone is its timetable's, else that of its start date, else `timezone`."""
    resolve = partial(
        _resolved,
        timezone=timezone,
        semantics=semantics,
        start_date=start_date,
        end_date=end_date,
        catchup=catchup,
        catchup_from=catchup_from,
    )
    if semantics != "tidegate" and schedule == []:
        schedule = None
    if semantics != "airflow2":
        return resolve(schedule)
    # Airflow 2 takes a schedule that cannot fire, and teams switch DAGs off with one.
    try:
        return resolve(schedule)
    except NeverFires as error:
        if isinstance(schedule, AssetsWithTime):
            raise
        return replace(resolve(None), idle_because=str(error))


def _resolved(
    schedule: object,
    *,
    timezone: str,
    semantics: Semantics,
    start_date: datetime | None,
    end_date: datetime | None,
    catchup: bool,
    catchup_from: datetime | None,
) -> ResolvedSchedule:
    dates_zone = zone_name(getattr(start_date, "tzinfo", None) or timezone)
    timetable = _timetable(schedule, dates_zone, semantics)
    dag_zone = getattr(timetable, "timezone_name", None) or dates_zone
    time = None
    if timetable is not None:
        name = _STORED_NAMES.get(type(timetable), CUSTOM)
        time = TimeSchedule(
            timetable=name,
            arguments=_arguments(timetable, name),
            summary=str(timetable.summary),
            timezone=dag_zone,
            start_date=_moment(start_date, zone(dates_zone)),
            end_date=_moment(end_date, zone(dates_zone)),
            catchup=bool(catchup),
            catchup_from=_moment(catchup_from, zone(dag_zone)) if catchup else None,
            semantics=semantics,
            widened=(
                semantics == "tidegate" and isinstance(schedule, str | Delta) and timetable.periodic
            ),
            periodic=timetable.periodic,
        )
        _check_dates(time)
    holder = schedule if isinstance(schedule, AssetTriggeredTimetable) else None
    bare_assets = None if isinstance(schedule, str | Delta | Timetable) else schedule
    return ResolvedSchedule(
        time=time,
        timetable=timetable,
        assets=holder.asset_condition if holder else bare_assets,
        batch=holder.batch_asset_events if holder else None,
        quiet_period=holder.quiet_period if holder else None,
        partitioned=schedule.mappers if isinstance(schedule, PartitionedAssetTimetable) else None,
        needs_both=isinstance(schedule, AssetAndTimeSchedule),
        timezone=dag_zone,
        interval_kind=_interval_kind(timetable, time),
    )


def restore(schedule: TimeSchedule) -> Timetable:
    """The built-in timetable that was stored. A custom one exists only in its DAG file."""
    if schedule.timetable not in _BUILT_IN:
        raise Invalid(f"The timetable {schedule.summary!r} is not built in; a worker must load it.")
    return _BUILT_IN[schedule.timetable].deserialize(schedule.arguments)


def _timetable(schedule: object, timezone: str, semantics: Semantics) -> Timetable | None:
    if isinstance(schedule, str):
        return _from_text(schedule, timezone, semantics)
    if isinstance(schedule, Delta):
        kind = DeltaDataIntervalTimetable if semantics == "airflow2" else DeltaTriggerTimetable
        return kind(schedule)
    if isinstance(schedule, type) and issubclass(schedule, Timetable):
        raise Invalid(f"schedule takes a timetable, not its class. Write {schedule.__name__}(...).")
    if isinstance(schedule, AssetsWithTime):
        schedule = schedule.timetable
    if not isinstance(schedule, Timetable) or isinstance(schedule, AssetTriggeredTimetable):
        return None
    if hasattr(schedule, "generate_run_id"):
        raise Invalid(
            f"{type(schedule).__name__}.generate_run_id is not supported: a run's id follows from "
            "its tick, so that no tick runs twice. Remove the method."
        )
    schedule.validate()
    return schedule if schedule.can_be_scheduled else None


def _from_text(text: str, timezone: str, semantics: Semantics) -> Timetable:
    match text.strip().lower():
        case "@once":
            return OnceTimetable()
        case "@continuous":
            return ContinuousTimetable()
    if semantics == "airflow2":
        return CronDataIntervalTimetable(text, timezone)
    return CronTriggerTimetable(text, timezone=timezone)


def _arguments(timetable: Timetable, name: str) -> dict[str, Any]:
    if name != CUSTOM:
        return timetable.serialize()
    # Never read back. It is stored so that a deploy can tell that the schedule has changed.
    try:
        state = json.loads(json.dumps(timetable.serialize()))
    except (TypeError, ValueError) as error:
        raise Invalid(f"{type(timetable).__name__}.serialize() must give JSON: {error}.") from None
    return {"class": type(timetable).__qualname__, "state": state}


def _moment(given: datetime | None, naive_zone: tzinfo) -> datetime | None:
    """A placeholder, such as `datetime.min`, is brought within the years that a run can have."""
    if given is None:
        return None
    if isinstance(given, datetime) and not limits.FIRST_YEAR <= given.year <= limits.LAST_YEAR:
        given = datetime(min(max(given.year, limits.FIRST_YEAR), limits.LAST_YEAR), 1, 1)
    return utc(given, naive_zone)


def _check_dates(time: TimeSchedule) -> None:
    if time.catchup and time.periodic and not (time.start_date or time.catchup_from):
        raise Invalid("catchup=True needs a start_date to catch up from.")
    if time.start_date and time.end_date and time.end_date < time.start_date:
        raise NeverFires(
            f"The schedule never fires: end_date {time.end_date.isoformat()} is before "
            f"start_date {time.start_date.isoformat()}."
        )


def _interval_kind(timetable: Timetable | None, time: TimeSchedule | None) -> IntervalKind:
    if time is None or isinstance(timetable, CronPartitionTimetable):
        return "none"
    if time.widened:
        return "widened"
    if time.timetable != CUSTOM and isinstance(timetable, TriggerTimetable):
        return "own" if timetable.lookback else "zero"
    return "zero" if type(timetable) is OnceTimetable else "own"

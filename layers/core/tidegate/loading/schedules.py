"""From a DAG's `schedule=` to what the manifest holds."""

import linecache
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.loading.catalog import Catalog
from tidegate.loading.moving_dates import start_moves
from tidegate.model.conditions import AllOf, AnyOf, Condition, OnAsset, joins, leaves
from tidegate.model.manifest import AssetSchedule
from tidegate.model.partitions import Partitioning
from tidegate.model.ticks import CUSTOM, Due, TimeSchedule, Watermark
from tidegate.partitions.resolve import spec_of
from tidegate.scheduling.conditions import judge_counts
from tidegate.scheduling.ticks import answer
from tidegate.sdk.assets.assets import AssetAll, AssetCondition, BaseAsset, NamedAsset, TimedAsset
from tidegate.sdk.graph.airflow2 import IMPLICIT_SCHEDULE
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.values import moment, optional
from tidegate.settings import Settings
from tidegate.timetables.resolve import ResolvedSchedule, resolve_schedule
from tidegate.zones import utc, zone


@dataclass(frozen=True)
class Schedule:
    resolved: ResolvedSchedule
    assets: AssetSchedule | None = None
    consumed: tuple[NamedAsset, ...] = ()
    moving_start: bool = False

    @property
    def time(self) -> TimeSchedule | None:
        return self.resolved.time


def schedule_of(dag: DAG, catalog: Catalog, settings: Settings, now: datetime) -> Schedule:
    """Raises `Invalid`. The result does not depend on `now`, which only tries a timetable out."""
    for name in ("start_date", "end_date"):
        optional(moment, name, getattr(dag, name))
    default_zone = zone(settings.timezone)
    of_tasks = [task.start_date for task in dag.tasks if task.start_date]
    earliest = min(of_tasks, key=lambda date: utc(date, default_zone), default=None)
    start_date = dag.start_date or earliest
    # With no date to count from, Airflow 2's implicit schedule never starts a run.
    never = not start_date and dag.catchup and dag.schedule is IMPLICIT_SCHEDULE
    resolved = resolve_schedule(
        None if never else dag.schedule,
        timezone=settings.timezone,
        semantics=settings.schedule_semantics,
        start_date=start_date,
        end_date=dag.end_date,
        catchup=dag.catchup and bool(start_date or "catchup" not in dag.defaulted),
        catchup_from=settings.catchup_from,
    )
    _check_active_runs(dag, resolved)
    if resolved.timetable and resolved.time and resolved.time.timetable == CUSTOM:
        first_question = Due(watermark=Watermark(active_since=now), now=now, limit=1)
        answer(resolved.timetable, resolved.time, first_question)
    if settings.schedule_semantics == "airflow2" and resolved.batch is None:
        # There a run takes all the events that have come.
        resolved = replace(resolved, batch=True)
    schedule = Schedule(resolved) if resolved.assets is None else _on_assets(resolved, catalog)
    if resolved.time and start_date:
        source = "".join(linecache.getlines(dag.defined_at.file))
        schedule = replace(schedule, moving_start=start_moves(start_date, source))
    return schedule


def _check_active_runs(dag: DAG, resolved: ResolvedSchedule) -> None:
    most = resolved.timetable.active_runs_limit if resolved.timetable else None
    if most is not None and dag.max_active_runs > most:
        raise Invalid(f"This schedule limits the runs at a time. Set max_active_runs={most}.")
    if dag.max_active_runs > limits.ACTIVE_RUNS_PER_DAG:
        raise Invalid(
            f"max_active_runs is {dag.max_active_runs:,}. "
            f"The limit is {limits.ACTIVE_RUNS_PER_DAG:,}."
        )


def _on_assets(resolved: ResolvedSchedule, catalog: Catalog) -> Schedule:
    given = resolved.assets
    if not isinstance(given, BaseAsset | Collection):
        raise Invalid(
            "schedule takes a cron string, a timedelta, a timetable, assets or None, "
            f"not {given!r}."
        )
    expression = given if isinstance(given, BaseAsset) else AssetAll(*given)
    condition = _condition(expression, catalog)
    _check_condition(condition, resolved)
    assets = AssetSchedule(
        condition=condition,
        batch=joins(condition) or bool(resolved.batch) or resolved.needs_both,
        gates_ticks=resolved.needs_both,
        quiet_period=resolved.quiet_period,
        partitioning=_partitioning(condition, resolved, catalog),
    )
    return Schedule(resolved, assets, tuple(expression.named()))


def _condition(expression: BaseAsset, catalog: Catalog) -> Condition:
    if isinstance(expression, NamedAsset):
        return OnAsset(catalog.ref(expression).id)
    if isinstance(expression, TimedAsset):
        return OnAsset(catalog.ref(expression.asset).id, expression.max_age, expression.is_latest)
    assert isinstance(expression, AssetCondition)
    parts = tuple(dict.fromkeys(_condition(part, catalog) for part in expression.objects))
    if len(parts) == 1:
        return parts[0]
    return AllOf(parts) if isinstance(expression, AssetAll) else AnyOf(parts)


def _check_condition(condition: Condition, resolved: ResolvedSchedule) -> None:
    if (count := len({leaf.asset_id for leaf in leaves(condition)})) > limits.ASSETS_PER_CONDITION:
        raise Invalid(
            f"The schedule names {count:,} assets. The limit is {limits.ASSETS_PER_CONDITION:,}."
        )
    if joins(condition) and resolved.batch is False:
        raise Invalid("A condition with & takes events together. Remove batch_asset_events=False.")
    if judge_counts(condition, {}).met:
        raise Invalid(
            "The condition can be met by .latest() alone, which starts no run. "
            "Join it with & to an asset whose events do."
        )


def _partitioning(
    condition: Condition, resolved: ResolvedSchedule, catalog: Catalog
) -> Partitioning | None:
    if resolved.partitioned is None:
        return None
    in_condition = {leaf.asset_id for leaf in leaves(condition)}
    by_asset = {}
    for named, mapper in resolved.partitioned.by_asset.items():
        if not isinstance(named, NamedAsset) or catalog.ref(named).id not in in_condition:
            raise Invalid(f"partition_mapper_config names {named!r}, which is not in assets=.")
        by_asset[catalog.ref(named).id] = spec_of(mapper)
    return Partitioning(default=spec_of(resolved.partitioned.default), by_asset=by_asset)

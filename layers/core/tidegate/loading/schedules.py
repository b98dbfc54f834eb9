"""From a DAG's `schedule=` to what the manifest holds."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.conditions import AllOf, AnyOf, Condition, OnAsset, joins
from tidegate.model.manifest import AssetSchedule, asset_id
from tidegate.model.ticks import CUSTOM, Due, TimeSchedule, Watermark
from tidegate.scheduling.ticks import answer
from tidegate.sdk.assets import Asset, AssetAll, AssetCondition, BaseAsset
from tidegate.sdk.dag import DAG
from tidegate.sdk.values import moment, optional
from tidegate.settings import Settings
from tidegate.timetables.resolve import ResolvedSchedule, resolve_schedule
from tidegate.timetables.zones import utc, zone


@dataclass(frozen=True)
class Schedule:
    resolved: ResolvedSchedule
    assets: AssetSchedule | None = None
    consumed: tuple[Asset, ...] = ()

    @property
    def time(self) -> TimeSchedule | None:
        return self.resolved.time


def schedule_of(dag: DAG, settings: Settings, now: datetime) -> Schedule:
    """Raises `Invalid`. The result does not depend on `now`, which only tries a timetable out."""
    for name in ("start_date", "end_date"):
        optional(moment, name, getattr(dag, name))
    default_zone = zone(settings.timezone)
    of_tasks = [task.start_date for task in dag.tasks if task.start_date]
    earliest = min(of_tasks, key=lambda date: utc(date, default_zone), default=None)
    resolved = resolve_schedule(
        dag.schedule,
        timezone=settings.timezone,
        semantics=settings.schedule_semantics,
        start_date=dag.start_date or earliest,
        end_date=dag.end_date,
        catchup=dag.catchup,
        catchup_from=settings.catchup_from,
    )
    _check_active_runs(dag, resolved)
    if resolved.timetable and resolved.time and resolved.time.timetable == CUSTOM:
        first_question = Due(watermark=Watermark(active_since=now), now=now, limit=1)
        answer(resolved.timetable, resolved.time, first_question)
    if resolved.assets is None:
        return Schedule(resolved)
    assets, consumed = _on_assets(resolved.assets, resolved.batch)
    if resolved.needs_both:
        assets = replace(assets, batch=True, gates_ticks=True)
    return Schedule(resolved, assets, consumed)


def _check_active_runs(dag: DAG, resolved: ResolvedSchedule) -> None:
    most = resolved.timetable.active_runs_limit if resolved.timetable else None
    if most is not None and dag.max_active_runs > most:
        raise Invalid(f"This schedule limits the runs at a time. Set max_active_runs={most}.")
    if dag.max_active_runs > limits.ACTIVE_RUNS_PER_DAG:
        raise Invalid(
            f"max_active_runs is {dag.max_active_runs:,}. "
            f"The limit is {limits.ACTIVE_RUNS_PER_DAG:,}."
        )


def _on_assets(given: object, batch: bool | None) -> tuple[AssetSchedule, tuple[Asset, ...]]:
    if not isinstance(given, BaseAsset | Collection):
        raise Invalid(
            "schedule takes a cron string, a timedelta, a timetable, assets or None, "
            f"not {given!r}."
        )
    expression = given if isinstance(given, BaseAsset) else AssetAll(*given)
    consumed = tuple(expression.assets())
    if len(set(consumed)) > limits.ASSETS_PER_CONDITION:
        raise Invalid(
            f"The schedule names {len(set(consumed)):,} assets. "
            f"The limit is {limits.ASSETS_PER_CONDITION:,}."
        )
    condition = _condition(expression)
    if joins(condition) and batch is False:
        raise Invalid("A condition with & takes events together. Remove batch_asset_events=False.")
    return AssetSchedule(condition=condition, batch=joins(condition) or bool(batch)), consumed


def _condition(expression: BaseAsset) -> Condition:
    if isinstance(expression, Asset):
        return OnAsset(asset_id(expression.uri))
    assert isinstance(expression, AssetCondition)
    parts = tuple(dict.fromkeys(map(_condition, expression.objects)))
    if len(parts) == 1:
        return parts[0]
    return AllOf(parts) if isinstance(expression, AssetAll) else AnyOf(parts)

"""From a DAG's `schedule=` to what the manifest holds."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.conditions import AllOf, AnyOf, Condition, OnAsset
from tidegate.model.manifest import AssetSchedule, asset_id
from tidegate.model.ticks import TimeSchedule
from tidegate.sdk.assets import Asset, AssetAll, AssetCondition, BaseAsset
from tidegate.sdk.dag import DAG
from tidegate.sdk.unsupported import not_supported
from tidegate.settings import Settings
from tidegate.timetables import ContinuousTimetable
from tidegate.timetables.resolve import resolve_schedule


@dataclass(frozen=True)
class Schedule:
    timezone: str
    time: TimeSchedule | None = None
    assets: AssetSchedule | None = None
    consumed: tuple[Asset, ...] = ()


def schedule_of(dag: DAG, settings: Settings) -> Schedule:
    """Raises `Invalid`."""
    for name, value in (("start_date", dag.start_date), ("end_date", dag.end_date)):
        if value is not None and not isinstance(value, datetime):
            raise Invalid(
                f"{name} must be a datetime, such as datetime(2026, 1, 1), not {value!r}."
            )
    resolved = resolve_schedule(
        dag.schedule,
        timezone=settings.timezone,
        semantics=settings.schedule_semantics,
        start_date=dag.start_date,
        end_date=dag.end_date,
        catchup=dag.catchup,
        catchup_from=settings.catchup_from,
    )
    if resolved.needs_both:
        raise Invalid(not_supported("AssetAndTimeSchedule"))
    if isinstance(resolved.timetable, ContinuousTimetable) and dag.max_active_runs != 1:
        raise Invalid("A continuous schedule needs max_active_runs=1.")
    if resolved.assets is None:
        return Schedule(resolved.timezone, resolved.time)
    return Schedule(resolved.timezone, resolved.time, *_on_assets(resolved.assets, resolved.batch))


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
    joins = _joins(condition)
    if joins and batch is False:
        raise Invalid("A condition with & takes events together. Remove batch_asset_events=False.")
    return AssetSchedule(condition=condition, batch=joins or bool(batch)), consumed


def _condition(expression: BaseAsset) -> Condition:
    if isinstance(expression, Asset):
        return OnAsset(asset_id(expression.uri))
    assert isinstance(expression, AssetCondition)
    parts = tuple(dict.fromkeys(map(_condition, expression.objects)))
    if len(parts) == 1:
        return parts[0]
    return AllOf(parts) if isinstance(expression, AssetAll) else AnyOf(parts)


def _joins(condition: Condition) -> bool:
    if isinstance(condition, AnyOf):
        return any(map(_joins, condition.parts))
    return isinstance(condition, AllOf)

"""From a DAG's mapper to what the manifest stores, and from either to an event's partitions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tidegate import partitions
from tidegate.errors import Invalid
from tidegate.model.partitions import MapperSpec, Route
from tidegate.model.ticks import CUSTOM
from tidegate.partitions import PartitionMapper, RollupMapper
from tidegate.partitions.base import Part, checked_key, checked_mapper, downstream_keys
from tidegate.partitions.rollups import rollup_routes
from tidegate.zones import utc

# Deployed manifests hold these names, so they outlive any renaming of the classes.
_BUILT_IN: dict[str, type[Part]] = {
    "identity": partitions.IdentityMapper,
    "fixed_key": partitions.FixedKeyMapper,
    "allowed_keys": partitions.AllowedKeyMapper,
    "chain": partitions.ChainMapper,
    "product": partitions.ProductMapper,
    "start_of_hour": partitions.StartOfHourMapper,
    "start_of_day": partitions.StartOfDayMapper,
    "start_of_week": partitions.StartOfWeekMapper,
    "start_of_month": partitions.StartOfMonthMapper,
    "start_of_quarter": partitions.StartOfQuarterMapper,
    "start_of_year": partitions.StartOfYearMapper,
    "rollup": partitions.RollupMapper,
    "fan_out": partitions.FanOutMapper,
    "hour_window": partitions.HourWindow,
    "day_window": partitions.DayWindow,
    "week_window": partitions.WeekWindow,
    "month_window": partitions.MonthWindow,
    "quarter_window": partitions.QuarterWindow,
    "year_window": partitions.YearWindow,
    "segment_window": partitions.SegmentWindow,
    "wait_for_all": partitions.WaitForAll,
    "minimum_count": partitions.MinimumCount,
}
_STORED_NAMES = {kind: name for name, kind in _BUILT_IN.items()}


def spec_of(mapper: PartitionMapper) -> MapperSpec:
    """A mapper with any part of a user's own is "custom": it exists only in its DAG file."""
    summary = str(checked_mapper(mapper, "A partition mapper").summary)
    if not _is_built_in(mapper):
        return MapperSpec(mapper=CUSTOM, summary=summary)
    stored = _stored(mapper)
    return MapperSpec(mapper=stored["kind"], arguments=stored["arguments"], summary=summary)


def route(spec: MapperSpec, key: str) -> tuple[Route, ...]:
    """Raises `Invalid`, with the reason, for an event that is to be dropped."""
    if spec.mapper not in _BUILT_IN:
        raise Invalid(f"The mapper {spec.summary!r} is not built in; a worker must load it.")
    return route_with(_restored({"kind": spec.mapper, "arguments": spec.arguments}), key)


def route_with(mapper: PartitionMapper, key: str) -> tuple[Route, ...]:
    """As `route`. There are no routes if a user's mapper gives no keys."""
    checked_key(key)
    try:
        return tuple(_routes(mapper, key))
    except Invalid:
        raise
    except Exception as error:
        raise Invalid(
            f"{type(mapper).__name__} failed on the key {key!r}: {type(error).__name__}: {error}"
        ) from error


def _routes(mapper: PartitionMapper, key: str) -> Iterator[Route]:
    if isinstance(mapper, RollupMapper):
        undated = list(rollup_routes(mapper, key))
    else:
        undated = [Route(key=each) for each in downstream_keys(mapper, key)]
    for each in undated:
        date = mapper.to_partition_date(each.key)
        yield replace(each, date=utc(date) if date else None)


def _is_built_in(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_built_in, value))
    if isinstance(value, Part):
        return type(value) in _STORED_NAMES and _is_built_in([*value._stored_arguments().values()])
    return True


def _stored(value: Any) -> Any:
    if isinstance(value, list):
        return [_stored(each) for each in value]
    if not isinstance(value, Part):
        return value
    arguments = {name: _stored(each) for name, each in value._stored_arguments().items()}
    if isinstance(value, PartitionMapper) and value.max_downstream_keys:
        arguments["max_downstream_keys"] = value.max_downstream_keys
    return {"kind": _STORED_NAMES[type(value)], "arguments": arguments}


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return [_restored(each) for each in value]
    if not isinstance(value, dict):
        return value
    arguments = {name: _restored(each) for name, each in value["arguments"].items()}
    return _BUILT_IN[value["kind"]]._restored(arguments)

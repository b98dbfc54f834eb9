"""Mappers with a window: many keys to one partition, and one key to many."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, ClassVar

from tidegate.errors import Invalid
from tidegate.partitions.base import PartitionMapper, checked_part, inner_mapper, single_key
from tidegate.partitions.clock import occurrences, one_occurrence
from tidegate.partitions.temporal import (
    StartOfDayMapper,
    StartOfHourMapper,
    StartOfMonthMapper,
    StartOfWeekMapper,
    TemporalMapper,
)
from tidegate.partitions.wait_policies import MinimumCount, WaitForAll, WaitPolicy
from tidegate.partitions.windows import (
    DayWindow,
    MonthAlignedWindow,
    MonthWindow,
    QuarterWindow,
    SegmentWindow,
    TimeWindow,
    WeekWindow,
    Window,
    YearWindow,
    members_of,
)

_MAPPER_OF_MEMBERS: dict[type[Window], type[TemporalMapper]] = {
    DayWindow: StartOfHourMapper,
    WeekWindow: StartOfDayMapper,
    MonthWindow: StartOfDayMapper,
    QuarterWindow: StartOfMonthMapper,
    YearWindow: StartOfMonthMapper,
}
_SHORTER_THAN_A_MONTH = (StartOfHourMapper, StartOfDayMapper, StartOfWeekMapper)


class RollupMapper(PartitionMapper):
    """A partition runs once the members of its window have come.

    An event counts towards every partition whose window holds it, so `StartOfDayMapper` with a
    backward `WeekWindow` is a trailing week for each day.

    On the day the clocks go forward, a `DayWindow` has 23 hours. On the day they go back it has
    25 if the keys carry an offset, through `%z` in `input_format` or as ISO 8601. Keys with no
    offset cannot tell the repeated hour apart, so they wait for the 24 that they can spell: the
    repeated key counts at its first event, and a second event is a correction like any other.
    """

    is_rollup: ClassVar[bool] = True

    def __init__(
        self,
        *,
        upstream_mapper: PartitionMapper,
        window: Window,
        wait_policy: WaitPolicy | None = None,
        max_downstream_keys: int | None = None,
    ) -> None:
        super().__init__(max_downstream_keys=max_downstream_keys)
        self.upstream_mapper = inner_mapper(upstream_mapper, "upstream_mapper")
        self.window = _checked_window(window, upstream_mapper)
        if window.expected_decoded_type is not upstream_mapper.expected_decoded_type:
            raise _mismatch(window, upstream_mapper)
        policy = WaitForAll() if wait_policy is None else wait_policy
        self.wait_policy = checked_part(policy, WaitPolicy, "wait_policy")
        if isinstance(policy, MinimumCount) and isinstance(window, TimeWindow | SegmentWindow):
            most = window.size + isinstance(window, DayWindow)
            if policy.n > most:
                raise Invalid(
                    f"MinimumCount({policy.n}) can never be met: "
                    f"{type(window).__name__} has at most {most} members."
                )

    @property
    def summary(self) -> str:
        return (
            f"{self.upstream_mapper.summary}, "
            f"waiting for {self.wait_policy.summary} of {self.window.summary}"
        )

    def to_downstream(self, key: str) -> str | Iterable[str]:
        return self.upstream_mapper.to_downstream(key)

    def to_upstream(self, downstream_key: str) -> frozenset[str]:
        """The events' keys that make up a partition."""
        mapper = self.upstream_mapper
        if isinstance(mapper, TemporalMapper):
            members = moments_of(self.window, mapper, downstream_key)
        else:
            members = members_of(self.window, mapper.decode_downstream(downstream_key))
        return frozenset(map(mapper.encode_upstream, members))

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        return self.upstream_mapper.to_partition_date(downstream_key)

    def _stored_arguments(self) -> dict[str, Any]:
        return {
            "upstream_mapper": self.upstream_mapper,
            "window": self.window,
            "wait_policy": self.wait_policy,
        }


class FanOutMapper(PartitionMapper):
    """One partition for each member of the window, named by `downstream_mapper`.

    An hour that the clocks skip has no partition. One that they repeat has two if the
    `output_format` of `downstream_mapper` has `%z`, and otherwise one.
    """

    def __init__(
        self,
        *,
        upstream_mapper: PartitionMapper,
        window: Window,
        downstream_mapper: PartitionMapper | None = None,
        max_downstream_keys: int | None = None,
    ) -> None:
        super().__init__(max_downstream_keys=max_downstream_keys)
        self.upstream_mapper = inner_mapper(upstream_mapper, "upstream_mapper")
        self.window = _checked_window(window, upstream_mapper)
        if isinstance(window, TimeWindow) and _decodes_to_text(upstream_mapper):
            raise _mismatch(window, upstream_mapper)
        if downstream_mapper is None:
            if type(window) not in _MAPPER_OF_MEMBERS:
                raise Invalid(f"A fan-out over {type(window).__name__} needs a downstream_mapper.")
            timezone = getattr(upstream_mapper, "timezone_name", "UTC")
            downstream_mapper = _MAPPER_OF_MEMBERS[type(window)](timezone=timezone)
        self.downstream_mapper = inner_mapper(downstream_mapper, "downstream_mapper")

    @property
    def summary(self) -> str:
        return f"{self.upstream_mapper.summary}, fanned out to {self.window.summary}"

    def to_downstream(self, key: str) -> list[str]:
        mapper = self.upstream_mapper
        whole = single_key(mapper, key, "The upstream_mapper of a FanOutMapper")
        if isinstance(mapper, TemporalMapper) and self.window.expected_decoded_type is datetime:
            members = moments_of(self.window, mapper, whole)
            if not isinstance(self.downstream_mapper, TemporalMapper):
                members = [member.replace(tzinfo=None) for member in members]
        else:
            members = members_of(self.window, mapper.decode_downstream(whole))
        return list(dict.fromkeys(map(self._key_of, members)))

    def _key_of(self, member: Any) -> str:
        if formatter := getattr(self.downstream_mapper, "format", None):
            return str(formatter(member))
        return member.isoformat() if isinstance(member, datetime) else str(member)

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        return self.downstream_mapper.to_partition_date(downstream_key)

    def _stored_arguments(self) -> dict[str, Any]:
        return {
            "upstream_mapper": self.upstream_mapper,
            "window": self.window,
            "downstream_mapper": self.downstream_mapper,
        }


def follows_clock_changes(window: Window) -> bool:
    return isinstance(window, TimeWindow) and window.follows_clock_changes


def moments_of(window: Window, mapper: TemporalMapper, partition_key: str) -> list[datetime]:
    """The members of a partition's window as real moments in the mapper's zone, oldest first."""
    start = mapper.decode_downstream(partition_key).replace(tzinfo=None)
    moments: list[datetime] = []
    for member in members_of(window, start):
        if member.tzinfo:
            moments.append(mapper.localize(member))
        elif not follows_clock_changes(window):
            moments.append(one_occurrence(member, mapper.zone))
        elif len(found := occurrences(member, mapper.zone)) < 2:
            moments += found
        else:
            # With %z in their keys, each pass through a repeated hour is a partition of its own.
            own = [each for each in found if mapper.format(mapper.normalize(each)) == partition_key]
            moments += own or found
    return sorted(moments, key=datetime.timestamp)


def _checked_window(given: object, mapper: PartitionMapper) -> Window:
    window = checked_part(given, Window, "window")
    name = type(window).__name__
    if type(window).to_upstream is Window.to_upstream:
        raise Invalid(f"{name} must define to_upstream(self, decoded_downstream).")
    if isinstance(window, MonthAlignedWindow) and type(mapper) in _SHORTER_THAN_A_MONTH:
        raise Invalid(
            f"{name} starts on the first of a month, which {type(mapper).__name__} does not. "
            "Pair it with a mapper to months, quarters or years."
        )
    return window


def _decodes_to_text(mapper: PartitionMapper) -> bool:
    return type(mapper).decode_downstream is PartitionMapper.decode_downstream


def _mismatch(window: Window, mapper: PartitionMapper) -> Invalid:
    return Invalid(
        f"{type(window).__name__} works on {window.expected_decoded_type.__name__} values, but "
        f"{type(mapper).__name__} gives {mapper.expected_decoded_type.__name__} "
        "(their expected_decoded_type)."
    )

"""Timetables whose runs have a partition key: from the clock, from assets, or from a task."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice
from typing import Any, Self

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.partitions.base import PartitionMapper, checked_format, checked_key, checked_mapper
from tidegate.partitions.keys import IdentityMapper
from tidegate.timetables.assets import AssetTriggeredTimetable
from tidegate.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from tidegate.timetables.simple import NullTimetable
from tidegate.timetables.trigger import CronTriggerTimetable
from tidegate.zones import EPOCH, INSTANT, as_pendulum, utc

_FAR_FUTURE = datetime(9000, 1, 1, tzinfo=UTC)


class CronPartitionTimetable(CronTriggerTimetable):
    """A run at each tick, for the partition `run_offset` ticks later: -1 is the one before.

    The key is the partition's date in `timezone`. When the clocks go back, an hourly schedule
    runs twice for the repeated hour, with two dates. They have two keys only if `key_format`
    has `%z`: a key always matches its format.

    The DAG's start and end dates bound the ticks. A backfill's range bounds the partitions' dates.
    """

    def __init__(
        self,
        cron: str,
        *,
        timezone: str | tzinfo,
        run_offset: int | None = None,
        run_immediately: bool | timedelta = False,
        key_format: str = "%Y-%m-%dT%H:%M:%S",
    ) -> None:
        super().__init__(cron, timezone=timezone, run_immediately=run_immediately)
        self.run_offset = 0 if run_offset is None else run_offset
        if type(self.run_offset) is not int or abs(self.run_offset) > limits.RUN_OFFSET_TICKS:
            raise Invalid(
                f"run_offset is a whole number of ticks, at most {limits.RUN_OFFSET_TICKS:,} "
                f"either way, not {run_offset!r}."
            )
        self.key_format = checked_format(key_format, "key_format")
        checked_key(self.key_of(datetime(2026, 9, 30, tzinfo=UTC)))

    def key_of(self, partition_date: datetime) -> str:
        return utc(partition_date).astimezone(self._timezone).strftime(self.key_format)

    def partition_date_of(self, tick: datetime) -> datetime | None:
        """None if the offset leads past the end of a schedule that is limited to some years."""
        return self._moved(tick, self.run_offset)

    def ticks_for(self, start: datetime, end: datetime) -> tuple[datetime, datetime] | None:
        """The first and last ticks whose partitions' dates lie in the range, if any do."""
        first = next(self._series.after(start - INSTANT), None)
        last = next(self._series.before(end + INSTANT), None)
        if first is None or last is None or first > last:
            return None
        earliest, latest = self._moved(first, -self.run_offset), self._moved(last, -self.run_offset)
        if earliest is None and latest is None:
            return None
        # Where the schedule ends short of one of them, the ticks run out by themselves.
        return earliest or EPOCH, latest or _FAR_FUTURE

    def _moved(self, tick: datetime, ticks: int) -> datetime | None:
        if ticks == 0:
            return tick
        onward = self._series.after(tick) if ticks > 0 else self._series.before(tick)
        return next(islice(onward, abs(ticks) - 1, None), None)

    def next_dagrun_info_v2(
        self, *, last_dagrun_info: DagRunInfo | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        last = DataInterval.exact(last_dagrun_info.run_after) if last_dagrun_info else None
        info = self.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)
        if info is None or (date := self.partition_date_of(utc(info.run_after))) is None:
            return None
        return DagRunInfo(info.run_after, None, as_pendulum(date), self.key_of(date))

    def serialize(self) -> dict[str, Any]:
        return {**super().serialize(), "run_offset": self.run_offset, "key_format": self.key_format}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(
            data["expression"],
            timezone=data["timezone"],
            run_offset=data["run_offset"],
            run_immediately=CronTriggerTimetable.deserialize(data)._run_immediately,
            key_format=data["key_format"],
        )


@dataclass(frozen=True, kw_only=True)
class PartitionMappers:
    default: PartitionMapper
    # By the asset, or the reference to one, as the DAG gave it.
    by_asset: dict[Any, PartitionMapper]


class PartitionedAssetTimetable(AssetTriggeredTimetable):
    """A run for each partition for which the assets' condition is true."""

    def __init__(
        self,
        assets: object,
        default_partition_mapper: PartitionMapper | None = None,
        partition_mapper_config: Mapping[Any, PartitionMapper] | None = None,
        *,
        batch_asset_events: bool | None = None,
        quiet_period: timedelta | None = None,
    ) -> None:
        super().__init__(assets, batch_asset_events, quiet_period=quiet_period)
        default = IdentityMapper() if default_partition_mapper is None else default_partition_mapper
        self.default_partition_mapper = checked_mapper(default, "default_partition_mapper")
        if not isinstance(partition_mapper_config, Mapping | None):
            raise Invalid(
                "partition_mapper_config takes a dict from asset to mapper, "
                f"not {partition_mapper_config!r}."
            )
        self.partition_mapper_config = {
            asset: checked_mapper(mapper, "partition_mapper_config")
            for asset, mapper in (partition_mapper_config or {}).items()
        }

    @property
    def summary(self) -> str:
        return "Partitioned Asset"

    @property
    def mappers(self) -> PartitionMappers:
        return PartitionMappers(
            default=self.default_partition_mapper, by_asset=self.partition_mapper_config
        )


class PartitionedAtRuntime(NullTimetable):
    """The DAG runs when it is triggered, and its tasks name the keys with `add_partitions`."""

    @property
    def summary(self) -> str:
        return "PartitionedAtRuntime"

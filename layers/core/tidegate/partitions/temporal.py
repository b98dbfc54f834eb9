"""Mappers from a time to the hour, day, week, month, quarter or year that holds it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, ClassVar

from tidegate.errors import Invalid
from tidegate.partitions.base import PartitionMapper, checked_format
from tidegate.partitions.clock import one_occurrence
from tidegate.zones import zone, zone_name

_SAMPLE = datetime(2026, 3, 2, 5, tzinfo=UTC)
# Leaves room for a window on either side, and keeps to years that `%Y` writes with four digits.
_YEARS = range(1002, 9998)


class TemporalMapper(PartitionMapper):
    """Reads a key by `input_format`, or else as ISO 8601 with an offset or `Z`.

    A key with no offset is a wall-clock time in `timezone`, not a UTC time.
    """

    expected_decoded_type: ClassVar[type] = datetime
    default_output_format: ClassVar[str]
    _period: ClassVar[str] = "period"

    def __init__(
        self,
        *,
        timezone: str | tzinfo = "UTC",
        input_format: str = "%Y-%m-%dT%H:%M:%S",
        output_format: str | None = None,
        max_downstream_keys: int | None = None,
    ) -> None:
        super().__init__(max_downstream_keys=max_downstream_keys)
        self.timezone_name = zone_name(timezone)
        self.zone = zone(self.timezone_name)
        self.input_format = checked_format(input_format, "input_format")
        self.output_format = checked_format(
            output_format or self.default_output_format, "output_format"
        )
        try:
            datetime.strptime(_SAMPLE.strftime(input_format), input_format)
        except (ValueError, re.error) as error:
            raise Invalid(f"input_format {input_format!r} cannot read keys: {error}.") from None

    @property
    def summary(self) -> str:
        where = "" if self.timezone_name == "UTC" else f" in {self.timezone_name}"
        return f"the key's {self._period}{where}"

    def normalize(self, dt: datetime) -> datetime:
        """The start of the period that holds `dt`."""
        raise NotImplementedError("normalize is not defined")

    def format(self, dt: datetime) -> str:
        return dt.strftime(self.output_format)

    def parse(self, key: str) -> datetime:
        """The key's time as it is written: naive unless it has an offset."""
        written = None
        with suppress(ValueError):
            written = datetime.strptime(key.strip(), self.input_format)
        with suppress(ValueError):
            if written is None and (iso := datetime.fromisoformat(key.strip())).tzinfo:
                written = iso
        if written is None or written.year not in _YEARS:
            raise Invalid(
                f"The key {key!r} is not a time like {self.encode_upstream(_SAMPLE)!r} "
                f"(input_format {self.input_format!r}), nor ISO 8601 with an offset."
            )
        return written

    def localize(self, dt: datetime) -> datetime:
        return dt.astimezone(self.zone) if dt.tzinfo else one_occurrence(dt, self.zone)

    def to_downstream(self, key: str) -> str:
        return self.format(self.normalize(self.localize(self.parse(key))))

    def encode_upstream(self, decoded: datetime) -> str:
        return self.localize(decoded).strftime(self.input_format)

    def decode_downstream(self, downstream_key: str) -> datetime:
        for suffix, pattern in self._readings():
            with suppress(ValueError, re.error):
                start = datetime.strptime(downstream_key + suffix, pattern)
                # strptime puts a time with no year in 1900.
                if start.year != 1900 or "%Y" in pattern:
                    return start.astimezone(self.zone) if start.tzinfo else start
        raise Invalid(
            f"The key {downstream_key!r} does not say which {self._period} it is. "
            f"Put the whole date in output_format {self.output_format!r}."
        )

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        try:
            start = self.normalize(self.decode_downstream(downstream_key))
        except Invalid:
            return None
        return start.replace(tzinfo=self.zone).astimezone(UTC)

    def _readings(self) -> list[tuple[str, str]]:
        """Ways for strptime to read a downstream key: text to add to it, and the format."""
        return [("", self.output_format)]

    def _stored_arguments(self) -> dict[str, Any]:
        return {
            "timezone": self.timezone_name,
            "input_format": self.input_format,
            "output_format": self.output_format,
        }


def _midnight(dt: datetime) -> datetime:
    return dt.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


class StartOfHourMapper(TemporalMapper):
    """To `2026-03-02T05`. A repeated hour is one partition, unless `output_format` has `%z`."""

    default_output_format = "%Y-%m-%dT%H"
    _period = "hour"

    def normalize(self, dt: datetime) -> datetime:
        return dt.replace(minute=0, second=0, microsecond=0)


class StartOfDayMapper(TemporalMapper):
    """To `2026-03-02`."""

    default_output_format = "%Y-%m-%d"
    _period = "day"

    def normalize(self, dt: datetime) -> datetime:
        return _midnight(dt)


class StartOfWeekMapper(TemporalMapper):
    """To `2026-03-02 (W10)`, the Monday."""

    default_output_format = "%Y-%m-%d (W%V)"
    _period = "week"

    def normalize(self, dt: datetime) -> datetime:
        return _midnight(dt - timedelta(days=dt.weekday()))

    def _readings(self) -> list[tuple[str, str]]:
        if "%d" in self.output_format:
            # strptime refuses %V beside a date, but passes over %W.
            return [("", self.output_format.replace("%V", "%W"))]
        return [(" 1", f"{self.output_format} %u")]


class StartOfMonthMapper(TemporalMapper):
    """To `2026-03`."""

    default_output_format = "%Y-%m"
    _period = "month"

    def normalize(self, dt: datetime) -> datetime:
        return _midnight(dt.replace(day=1))


class StartOfQuarterMapper(TemporalMapper):
    """To `2026-Q1`. In `output_format`, `{quarter}` stands for its number."""

    default_output_format = "%Y-Q{quarter}"
    _period = "quarter"

    def normalize(self, dt: datetime) -> datetime:
        return _midnight(dt.replace(month=dt.month - (dt.month - 1) % 3, day=1))

    def format(self, dt: datetime) -> str:
        return dt.strftime(self._format_of((dt.month + 2) // 3))

    def _format_of(self, quarter: int) -> str:
        return self.output_format.replace("{quarter}", str(quarter))

    def _readings(self) -> list[tuple[str, str]]:
        if "%m" in self.output_format or "{quarter}" not in self.output_format:
            return [("", self._format_of(quarter)) for quarter in range(1, 5)]
        return [(f" {n * 3 - 2}", f"{self._format_of(n)} %m") for n in range(1, 5)]


class StartOfYearMapper(TemporalMapper):
    """To `2026`."""

    default_output_format = "%Y"
    _period = "year"

    def normalize(self, dt: datetime) -> datetime:
        return _midnight(dt.replace(month=1, day=1))

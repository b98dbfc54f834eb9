"""A DAG's start and end dates, in the forms that Airflow takes and gives back."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any

from tidegate.sdk.configuration import conf
from tidegate.sdk.configuration.options import is_from_airflow


def with_dates_read(default_args: Mapping[str, Any]) -> dict[str, Any]:
    """Here alone, Airflow takes a date as text."""
    dates = default_args.keys() & {"start_date", "end_date"}
    return {**default_args, **{name: zoned(_parsed(default_args[name])) for name in dates}}


def _parsed(date: object) -> object:
    if isinstance(date, str):
        from dateutil.parser import parse  # Slow to import.

        with suppress(ValueError, OverflowError):
            # Any other order of day and month would be a guess.
            return parse(date) if date.strip()[:4].isdecimal() else date
    return date


def zoned(date: Any) -> Any:
    """Code from Airflow compares these dates with a run's, which have a zone."""
    if isinstance(date, datetime) and date.tzinfo is None and is_from_airflow():
        import pendulum  # Slow to import.

        return pendulum.instance(date, conf.TIMEZONE)
    return date


def zone_of(start_date: datetime | None) -> tzinfo:
    import pendulum

    zone = getattr(start_date, "tzinfo", None) or conf.TIMEZONE
    return pendulum.UTC if zone is UTC else zone

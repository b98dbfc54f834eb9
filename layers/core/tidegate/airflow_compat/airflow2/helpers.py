"""The small functions that DAG files, and the providers of their time, take from Airflow 2."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import filterfalse, islice, takewhile, tee
from pathlib import Path
from typing import Any, TypeVar

from tidegate.errors import Invalid
from tidegate.sdk import timezone

T = TypeVar("T")

WEB_COLORS = {"LIGHTBLUE": "#4d9de0", "LIGHTORANGE": "#FF9933"}


class WebEncoder(json.JSONEncoder):
    """Providers pass an AWS reply through it, to log or return it."""

    def default(self, o: Any) -> Any:
        if isinstance(o, datetime):
            return timezone.make_aware(o).isoformat()
        if isinstance(o, date):
            return o.isoformat()
        if isinstance(o, Decimal):
            return float(o) if o % 1 else int(o)
        return o.decode(errors="backslashreplace") if isinstance(o, bytes) else repr(o)


def unchanged(given: T) -> T:
    """For decorators whose work is done anyway, and for hooks that a team may override."""
    return given


def parse_execution_date(execution_date_str: str) -> Any:
    return timezone.parse(execution_date_str)


def utc_epoch() -> datetime:
    return timezone.datetime(1970, 1, 1)


def as_tuple(obj: Any) -> tuple[Any, ...]:
    return tuple(obj) if isinstance(obj, Iterable) and not isinstance(obj, str) else (obj,)


def partition(pred: Callable[[T], bool], iterable: Iterable[T]) -> tuple[Iterable[T], Iterable[T]]:
    """Those that fail the test, and those that pass it."""
    failing, passing = tee(iterable)
    return filterfalse(pred, failing), filter(pred, passing)


def parse_template_string(template_string: str) -> tuple[str | None, Any]:
    """The text, or if it is a template, that."""
    from jinja2 import Template

    return (None, Template(template_string)) if "{{" in template_string else (template_string, None)


def render_template_to_string(template: Any, context: Mapping[str, Any]) -> str:
    return str(template.render(context))


def mkdirs(path: str, mode: int) -> None:
    Path(path).mkdir(mode, parents=True, exist_ok=True)


def date_range(
    start_date: datetime,
    end_date: datetime | None = None,
    num: int | None = None,
    delta: Any = None,
) -> list[datetime]:
    """From `start_date` in steps of a time span or a cron string. A negative `num` goes back."""
    if not delta:
        return []
    if end_date and (num or start_date > end_date):
        raise Invalid("date_range takes either num, or an end_date that follows its start_date.")
    dates = _steps(start_date, _step(delta, backwards=(num or 0) < 0))
    if num:
        return sorted(islice(dates, abs(num)))
    last = end_date or timezone.utcnow()
    return list(takewhile(lambda each: each <= timezone.make_aware(last), dates))


def _steps(start: datetime, step: Callable[[datetime], datetime]) -> Iterator[datetime]:
    moment = timezone.make_aware(start)
    while True:
        yield moment
        moment = step(moment)


def _step(delta: Any, *, backwards: bool) -> Callable[[datetime], datetime]:
    if isinstance(delta, str):
        from tidegate.timetables import CronDataIntervalTimetable

        def tick(moment: Any) -> datetime:
            ticks = CronDataIntervalTimetable(delta, moment.tzinfo)
            return ticks._get_prev(moment) if backwards else ticks._get_next(moment)

        return tick
    span = abs(delta) if isinstance(delta, timedelta) else delta
    return lambda moment: moment - span if backwards else moment + span

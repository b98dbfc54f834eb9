"""Airflow's ways to filter a list: patterns, and ranges of time."""

import fnmatch
import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Annotated, overload

from pydantic import BaseModel, BeforeValidator

from tidegate.control.views.dags import Dags
from tidegate.errors import Invalid
from tidegate.zones import utc, zone
from tidegate_functions.api.routing import EVERY

_WILDCARDS = str.maketrans("%_", "*?")
# A "+" that was typed into a URL arrives as a space.
_LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$")


def _with_plus(value: object) -> object:
    return _LOST_PLUS.sub(r"\1+\2", value.strip()) if isinstance(value, str) else value


Moment = Annotated[datetime, BeforeValidator(_with_plus)]


def zone_of(dags: Dags, dag_id: str | None) -> tzinfo:
    """The zone of a time that has no offset. Raises `NotFound` for an unknown DAG."""
    return zone(dags.spec(dag_id).timezone) if dag_id else UTC


@overload
def in_utc(moment: datetime, local: tzinfo) -> datetime: ...
@overload
def in_utc(moment: None, local: tzinfo) -> None: ...
def in_utc(moment: datetime | None, local: tzinfo) -> datetime | None:
    try:
        return utc(moment, local) if moment else None
    except (OverflowError, ValueError):
        raise Invalid(f"The time {moment} is out of range.") from None


def fits(text: str | None, pattern: str | None, prefix: str | None = None) -> bool:
    """`pattern` is found anywhere, in any case, with SQL's wildcards. "|" separates choices."""
    if pattern and pattern != EVERY:
        globs = (f"*{glob.escape(one).translate(_WILDCARDS)}*" for one in _choices(pattern.lower()))
        if text is None or not any(fnmatch.fnmatchcase(text.lower(), one) for one in globs):
            return False
    if prefix and prefix != EVERY:
        return text is not None and text.startswith(_choices(prefix))
    return True


def _choices(pattern: str) -> tuple[str, ...]:
    return tuple(choice.strip() for choice in pattern.split("|") if choice.strip())


def among(value: object, wanted: Sequence[object]) -> bool:
    return not wanted or value in wanted


@dataclass(frozen=True)
class Span:
    gte: datetime | None
    gt: datetime | None
    lte: datetime | None
    lt: datetime | None

    @classmethod
    def of(cls, query: BaseModel, name: str, local: tzinfo) -> "Span":
        """From the query's `<name>_gte`, `<name>_gt`, `<name>_lte` and `<name>_lt`."""
        bounds = (getattr(query, f"{name}_{bound}") for bound in ("gte", "gt", "lte", "lt"))
        return cls(*(in_utc(bound, local) for bound in bounds))

    @property
    def earliest(self) -> datetime | None:
        return max(filter(None, (self.gte, self.gt)), default=None)

    @property
    def latest(self) -> datetime | None:
        return min(filter(None, (self.lte, self.lt)), default=None)

    def __contains__(self, moment: datetime | None) -> bool:
        if moment is None:
            return not (self.earliest or self.latest)
        within = (self.earliest or moment) <= moment <= (self.latest or moment)
        return within and moment not in (self.gt, self.lt)


class RunDates(BaseModel):
    run_after_gte: Moment | None = None
    run_after_gt: Moment | None = None
    run_after_lte: Moment | None = None
    run_after_lt: Moment | None = None
    logical_date_gte: Moment | None = None
    logical_date_gt: Moment | None = None
    logical_date_lte: Moment | None = None
    logical_date_lt: Moment | None = None


class StartAndEnd(BaseModel):
    start_date_gte: Moment | None = None
    start_date_gt: Moment | None = None
    start_date_lte: Moment | None = None
    start_date_lt: Moment | None = None
    end_date_gte: Moment | None = None
    end_date_gt: Moment | None = None
    end_date_lte: Moment | None = None
    end_date_lt: Moment | None = None


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() if start and end else None

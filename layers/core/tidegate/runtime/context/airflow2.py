"""The context as Airflow 2 gives it: more dates, and dates for every run."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from tidegate.errors import Invalid
from tidegate.runtime.context.asset_events import TriggeringAssetEvents
from tidegate.runtime.context.views import DagRunView, in_utc
from tidegate.sdk.assets.assets import Asset
from tidegate.sdk.configuration.conf import conf
from tidegate.sdk.graph.dag import DAG
from tidegate.timetables.base import DataInterval, TimeRestriction
from tidegate.timetables.periodic import IntervalTimetable

_STARTED_BY_HAND = ("manual", "operator_triggered", "asset_materialization")


def dates_of(run: DagRunView, dag: DAG, events: TriggeringAssetEvents) -> dict[str, Any]:
    """For a run that has none. It is dated when it was due, and covers what its events cover."""
    bounds = [bound for each in events.values() for event in each for bound in _covered(event)]
    if not bounds and (timetable := dag.timed_by()):
        bounds = list(timetable.infer_manual_data_interval(run_after=run.run_after))
    return {
        "logical_date": run.run_after,
        "data_interval_start": in_utc(min(bounds, default=run.run_after)),
        "data_interval_end": in_utc(max(bounds, default=run.run_after)),
    }


def _covered(event: Any) -> tuple[datetime, ...]:
    if not (source := event.source_dag_run):
        return (event.timestamp,)
    return (
        source.data_interval_start or source.run_after,
        source.data_interval_end or source.run_after,
    )


def airflow2_values(run: DagRunView, dag: DAG, events: TriggeringAssetEvents) -> dict[str, Any]:
    date = run.logical_date
    assert date is not None
    # A run that covers the interval which starts at its date is that tick's, whoever started it.
    is_tick = run.data_interval_start == date != run.data_interval_end
    by_hand = run.run_type in _STARTED_BY_HAND and not is_tick
    before = date if by_hand else _unless_past_the_ends(_previous_date, run, dag)
    after = date if by_hand else _unless_past_the_ends(_next_date, run, dag)
    days = {
        "prev": before,
        "next": after,
        "yesterday": date - timedelta(days=1),
        "tomorrow": date + timedelta(days=1),
    }
    return {
        "execution_date": date,
        "prev_execution_date": before,
        "next_execution_date": after,
        **{f"{name}_ds": day and day.strftime("%Y-%m-%d") for name, day in days.items()},
        **{f"{name}_ds_nodash": day and day.strftime("%Y%m%d") for name, day in days.items()},
        "triggering_dataset_events": _ByUri(events),
        "conf": _Conf(run.conf),
        "test_mode": False,
    }


def _unless_past_the_ends(
    find: Callable[[DagRunView, DAG], datetime | None], run: DagRunView, dag: DAG
) -> datetime | None:
    try:
        date = find(run, dag)
    except Invalid:
        return None
    return date and in_utc(date)


def _previous_date(run: DagRunView, dag: DAG) -> datetime | None:
    timetable = dag.timed_by()
    if run.logical_date and isinstance(timetable, IntervalTimetable):
        return timetable._get_prev(run.logical_date)
    return None


def _next_date(run: DagRunView, dag: DAG) -> datetime | None:
    timetable = dag.timed_by()
    if not (timetable and run.data_interval_start and run.data_interval_end):
        return None
    following = timetable.next_dagrun_info(
        last_automated_data_interval=DataInterval(run.data_interval_start, run.data_interval_end),
        restriction=TimeRestriction(None, None, catchup=True),
    )
    return following.logical_date if following else None


class _ByUri(Mapping[str, list[Any]]):
    """Reads the events only if it is looked at."""

    def __init__(self, events: TriggeringAssetEvents) -> None:
        self._events = events

    @cached_property
    def _lists(self) -> dict[str, list[Any]]:
        lists: dict[str, list[Any]] = defaultdict(list)
        for key, events in self._events.items():
            if isinstance(key, Asset):
                lists[key.uri] += events
        return dict(lists)

    def __getitem__(self, uri: str) -> list[Any]:
        return self._events[uri]

    def __contains__(self, uri: object) -> bool:
        return uri in self._lists

    def __iter__(self) -> Iterator[str]:
        return iter(self._lists)

    def __len__(self) -> int:
        return len(self._lists)

    def __repr__(self) -> str:
        return repr(self._lists)


class _Conf(dict[str, Any]):
    """In Airflow 2 `conf` is the configuration. As a dict it is still the run's own."""

    def get(self, key: str, *rest: Any, **how: Any) -> Any:
        is_option = rest and isinstance(rest[0], str) and key not in self and conf.has_section(key)
        return conf.get(key, *rest, **how) if is_option else super().get(key, *rest)

    def __getattr__(self, name: str) -> Any:
        return getattr(conf, name)

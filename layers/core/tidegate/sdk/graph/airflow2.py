"""The arguments and methods that Airflow 2 has and Airflow 3 has removed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from tidegate.errors import Invalid
from tidegate.sdk.configuration.conf import conf
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.graph.derived import derived
from tidegate.sdk.logs import Logs
from tidegate.sdk.unsupported import refused_method

if TYPE_CHECKING:
    from tidegate.timetables.base import DagRunInfo, DataInterval, Timetable

IMPLICIT_SCHEDULE = timedelta(days=1)

# Each serves wherever a constructor has the new name and not the old one.
_RENAMED_ARGUMENTS = {
    "concurrency": "max_active_tasks",
    "execution_date": "logical_date",
    "fail_stop": "fail_fast",
    "schedule_interval": "schedule",
    "skip_exit_code": "skip_on_exit_code",
    "task_concurrency": "max_active_tis_per_dag",
    "timetable": "schedule",
    "use_task_execution_date": "use_task_logical_date",
    "use_task_execution_day": "use_task_logical_date",
}


def old_names(parameters: Collection[str]) -> dict[str, str]:
    """What Airflow 2 called these parameters. Empty unless the project is written for it."""
    renamed = _RENAMED_ARGUMENTS.items() if is_airflow2() else ()
    return {old: new for old, new in renamed if new in parameters and old not in parameters}


def with_new_names(arguments: Mapping[str, Any], parameters: Collection[str]) -> dict[str, Any]:
    result = dict(arguments)
    for old, new in old_names(parameters).items():
        if old not in result:
            continue
        value = result.pop(old)
        if value is not None and new == "schedule" and result.get(new) is not None:
            raise Invalid("Give only one of schedule, schedule_interval and timetable.")
        # To the others, None means that they are not given.
        if value is not None:
            result[new] = value
        elif old == "schedule_interval":
            result.setdefault(new, None)
    return result


class Airflow2Dag:
    """What templates, helpers and DAG generators read of a DAG in Airflow 2."""

    dag_id: str
    schedule: Any
    fileloc: Any
    start_date: datetime | None
    end_date: datetime | None
    catchup: bool
    max_active_tasks: int
    is_subdag = False
    parent_dag = None
    subdags = ()
    default_view, orientation = "grid", "LR"

    _dag_id = derived(lambda dag: dag.dag_id)
    fail_stop = derived(lambda dag: dag.fail_fast)
    task_count = derived(lambda dag: len(dag.task_dict))
    log = derived(lambda _dag: Logs.logger())

    @property
    def schedule_interval(self) -> Any:
        return getattr(self.schedule, "summary", self.schedule)

    @schedule_interval.setter
    def schedule_interval(self, schedule: Any) -> None:
        self.schedule = schedule

    @property
    def concurrency(self) -> int:
        return self.max_active_tasks

    @concurrency.setter
    def concurrency(self, tasks: int) -> None:
        self.max_active_tasks = tasks

    @property
    def normalized_schedule_interval(self) -> Any:
        from tidegate.timetables.cron import PRESETS  # Slow to import.

        given = self.schedule_interval
        return {**PRESETS, "@once": None}.get(given, given) if isinstance(given, str) else given

    @property
    def safe_dag_id(self) -> str:
        return self.dag_id.replace(".", "__dot__")

    @property
    def full_filepath(self) -> str:
        return str(self.fileloc)

    @property
    def filepath(self: Any) -> str:
        return str(self.relative_fileloc)

    def following_schedule(self, dttm: datetime) -> datetime | None:
        step = getattr(self.timed_by(), "_get_next", None)
        return step(dttm) if step else None

    def previous_schedule(self, dttm: datetime) -> datetime | None:
        step = getattr(self.timed_by(), "_get_prev", None)
        return step(dttm) if step else None

    def next_dagrun_info(
        self, last_automated_dagrun: DataInterval | None, *, restricted: bool = True
    ) -> DagRunInfo | None:
        limits = (
            (self.start_date, self.end_date, self.catchup) if restricted else (None, None, True)
        )
        return self._tick_after(last_automated_dagrun, *limits)

    def iter_dagrun_infos_between(
        self, earliest: datetime | None, latest: datetime
    ) -> Iterator[DagRunInfo]:
        last = None
        while tick := self._tick_after(last, earliest or self.start_date, latest, catchup=True):
            yield tick
            last = tick.data_interval

    def get_run_dates(self, start_date: datetime, end_date: datetime | None = None) -> list[Any]:
        from tidegate.sdk.timezone import utcnow  # Slow to import.

        ticks = self.iter_dagrun_infos_between(start_date, end_date or utcnow())
        return [tick.logical_date for tick in ticks]

    def _tick_after(
        self,
        last: DataInterval | None,
        earliest: datetime | None,
        latest: datetime | None,
        catchup: bool,
    ) -> DagRunInfo | None:
        from tidegate.sdk.timezone import convert_to_utc  # These are slow to import.
        from tidegate.timetables.base import TimeRestriction

        if not (timetable := self.timed_by()):
            return None
        within = TimeRestriction(convert_to_utc(earliest), convert_to_utc(latest), catchup)
        return timetable.next_dagrun_info(last_automated_data_interval=last, restriction=within)

    def timed_by(self) -> Timetable | None:
        from tidegate.timetables.resolve import resolve_schedule  # Slow to import.

        return resolve_schedule(
            self.schedule,
            timezone=conf.get("core", "default_timezone"),
            semantics="airflow2",
            start_date=self.start_date,
        ).timetable

    clear = refused_method("clear")
    create_dagrun = refused_method("create_dagrun")
    get_active_runs = refused_method("get_active_runs")
    get_dagrun = refused_method("get_dagrun")
    get_dagruns_between = refused_method("get_dagruns_between")
    get_is_paused = refused_method("get_is_paused")
    get_last_dagrun = refused_method("get_last_dagrun")
    get_latest_execution_date = refused_method("get_latest_execution_date")
    get_num_active_runs = refused_method("get_num_active_runs")
    get_num_task_instances = refused_method("get_num_task_instances")
    get_task_instances = refused_method("get_task_instances")
    has_dag_runs = refused_method("has_dag_runs")
    run = refused_method("run")
    sync_to_db = refused_method("sync_to_db")

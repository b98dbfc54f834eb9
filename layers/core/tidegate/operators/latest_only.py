"""A task that keeps what follows it from running for past ticks."""

import os
from datetime import datetime
from typing import Any

from tidegate.sdk.context import Context
from tidegate.sdk.graph.branching import BaseBranchOperator, Branches

# The project's `timezone` setting, for a DAG that names no zone.
TIMEZONE_VARIABLE = "TIDEGATE_TIMEZONE"


class LatestOnlyOperator(BaseBranchOperator):
    """Skips the tasks directly downstream if a later tick is due already."""

    def choose_branch(self, context: Context) -> Branches:
        following = _following_tick(context["dag"], context["dag_run"])
        if following is None or context["ti"].start_date < following:
            self.log.info("This is the latest run")
            return sorted(self.downstream_task_ids)
        self.log.info("The tick of %s is due already, so this is not the latest run", following)
        return []

    def execute(self, context: Context) -> None:
        chosen = self.choose_branch(context)
        kept = {chosen} if isinstance(chosen, str) else set(chosen or ())
        others = map(context["dag"].get_task, sorted(self.downstream_task_ids - kept))
        context["ti"].skip([task for task in others if not task.is_teardown])


def _following_tick(dag: Any, run: Any) -> datetime | None:
    from tidegate.timetables.base import DataInterval, TimeRestriction
    from tidegate.timetables.resolve import resolve_schedule

    if run.run_type not in ("scheduled", "backfill"):
        return None
    zone = os.environ.get(TIMEZONE_VARIABLE, "UTC")
    timetable = resolve_schedule(dag.schedule, timezone=zone, start_date=dag.start_date).timetable
    if timetable is None:
        return None
    end = run.data_interval_end or run.run_after
    interval = DataInterval(run.data_interval_start or end, end)
    following = timetable.next_dagrun_info(
        last_automated_data_interval=interval,
        restriction=TimeRestriction(earliest=interval.start, latest=None, catchup=True),
    )
    return following.run_after if following else None

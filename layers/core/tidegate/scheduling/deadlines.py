"""When a run's deadlines fall, and whether it has kept them."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from tidegate.model.manifest import DeadlineSpec
from tidegate.model.runs import Run


def due_at(deadline: DeadlineSpec, run: Run, durations: Sequence[timedelta]) -> datetime | None:
    """None where it does not apply. `durations` are those of earlier runs, the newest first."""
    references = {
        "logical_date": run.logical_date,
        "queued_at": run.queued_at,
        "fixed": deadline.fixed,
    }
    recent = durations[: deadline.max_runs]
    if recent and len(recent) >= deadline.min_runs:
        references["average_runtime"] = run.queued_at + sum(recent, timedelta()) / len(recent)
    reference = references.get(deadline.reference)
    try:
        return reference + deadline.interval if reference else None
    except OverflowError:
        return None


def is_kept(run: Run, due: datetime) -> bool:
    """As in Airflow, only success keeps a deadline. A run that failed early misses it."""
    return run.state == "success" and run.end_date is not None and run.end_date <= due

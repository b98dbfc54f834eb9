"""A DAG's runs, as Airflow 2 and 3 list them with their command and through their REST API."""

import json
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from tidegate.errors import Invalid, Refused

Run = dict[str, Any]

# The command may log to the same stream, before the list and after it.
_START_OF_JSON = re.compile(r"^\s*([\[{])", re.MULTILINE)


def last_scheduled(listing: str, dag_id: str) -> datetime:
    """The logical date from which it is safe to go on."""
    runs, total = _runs_in(listing)
    is_whole = total <= len(runs)
    others = sorted({str(run.get("dag_id", dag_id)) for run in runs} - {dag_id})
    runs = [run for run in runs if run.get("dag_id", dag_id) == dag_id]
    if others and not runs:
        raise Refused(f"This list has the runs of {others[0]}, and none of {dag_id}.")
    if active := [_id(run) for run in runs if run.get("state") in ("queued", "running")]:
        raise Refused(
            f"The run {active[0]} has not ended, and will not while Airflow has the DAG paused. "
            "Unpause it there, and pause it again when no run is active."
        )
    dates = [_date(run) for run in runs if _id(run).startswith("scheduled__")]
    if not dates and not is_whole:
        raise Refused("This is one page of the runs, and has no scheduled one. List more of them.")
    if not dates:
        raise Refused(
            f"The list has no scheduled run of {dag_id}. "
            f"If Airflow has never scheduled it, use `tidegate dags unpause {dag_id}`."
        )
    if not is_whole and dates[0] != max(dates):
        raise Refused("This is one page of the runs, and not the newest. List them newest first.")
    return max(dates)


def _runs_in(listing: str) -> tuple[list[Run], int]:
    for start in _START_OF_JSON.finditer(listing):
        with suppress(ValueError):
            found, _ = json.JSONDecoder().raw_decode(listing, start.start(1))
            if isinstance(found, list) and all(isinstance(run, dict) for run in found):
                return found, len(found)
            # `aws mwaa invoke-rest-api` puts the reply in an envelope.
            page = found.get("RestApiResponse", found) if isinstance(found, dict) else {}
            if "dag_runs" in page:
                return page["dag_runs"], page.get("total_entries") or 0
    raise Invalid("This is no list of runs, as `airflow dags list-runs -o json` prints.")


def _id(run: Run) -> str:
    return str(run.get("run_id") or run.get("dag_run_id"))


def _date(run: Run) -> datetime:
    try:
        return datetime.fromisoformat(run.get("logical_date") or run["execution_date"])
    except (KeyError, TypeError, ValueError):
        raise Invalid(f"The run {_id(run)} has no logical date.") from None

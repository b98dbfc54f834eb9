"""What caused a run, and what caused each of its events, in words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tidegate.model.events import AssetEvent
from tidegate.model.runs import Run
from tidegate.scheduling.why.wording import count, series, when, who


@dataclass(frozen=True, kw_only=True)
class Cause:
    kind: Literal["run", "event"]
    message: str
    dag_id: str | None = None
    run_id: str | None = None
    asset_id: int | None = None
    event_id: int | None = None
    causes: tuple[Cause, ...] = ()
    # How many more causes it has, which were not followed or are shown elsewhere in the tree.
    omitted: int = 0
    # Where the chain begins here: the upload, tick or caller, as a noun.
    origin: str | None = None

    def origins(self) -> Iterator[str]:
        if self.origin:
            yield self.origin
        for cause in self.causes:
            yield from cause.origins()


def summary(root: Cause) -> str:
    origins = list(dict.fromkeys(root.origins()))
    if not origins:
        return root.message
    return f"Run {root.run_id} of {root.dag_id} goes back to {series(origins)}."


def triggering_run(run: Run) -> tuple[str, str] | None:
    """The DAG and the run whose task triggered this one."""
    if run.run_type != "operator_triggered" or not run.triggered_by:
        return None
    dag_id, _, run_id = run.triggered_by.partition(" ")
    return dag_id, run_id


def of_run(run: Run, consumed: int, causes: tuple[Cause, ...], omitted: int) -> Cause:
    origin = _origin_of_run(run)
    starter = origin or ("a task" if triggering_run(run) else count(consumed, "event"))
    partition = f" for the partition {run.partition_key}" if run.partition_key else ""
    return Cause(
        kind="run",
        message=f"Run {run.run_id} of {run.dag_id}{partition} was caused by {starter}.",
        dag_id=run.dag_id,
        run_id=run.run_id,
        causes=causes,
        omitted=omitted,
        origin=origin,
    )


def _origin_of_run(run: Run) -> str | None:
    caller = who(run.triggered_by)
    match run.run_type:
        case "scheduled":
            return f"the tick of {run.dag_id} at {when(run.run_after)}"
        case "manual":
            return f"a trigger by {caller}"
        case "asset_materialization":
            return f"a request to materialize by {caller}"
        case "backfill":
            backfill = f"backfill {run.backfill.id}" if run.backfill else "a backfill"
            return f"{backfill} by {caller}"
        case _:
            return None


def of_event(event: AssetEvent, producer: Cause | None, *, consumed: bool) -> Cause:
    origin = None if event.source else _origin_of_event(event)
    maker = f"the task {event.source.dag_id}.{event.source.task_id}" if event.source else origin
    partition = f" for {event.partition_key}" if event.partition_key else ""
    notes = "" if consumed else " The run saw it and did not use it up."
    if event.status == "retracted":
        notes += " It has since been retracted."
    return Cause(
        kind="event",
        message=(
            f"Event {event.id} on {event.asset.name}{partition} came from {maker} "
            f"at {when(event.timestamp)}.{notes}"
        ),
        asset_id=event.asset.id,
        event_id=event.id,
        causes=(producer,) if producer else (),
        omitted=int(event.source is not None and producer is None),
        origin=origin,
    )


def _origin_of_event(event: AssetEvent) -> str:
    # A caller may post any `extra`, so it is believed only where the API did not write it.
    if event.extra.get("from_rest_api"):
        return f"a call to the API by {who(event.created_by)}"
    match event.extra.get("payload"):
        case {"bucket": str(bucket), "key": str(key)} if event.object_version:
            return f"the upload of s3://{bucket}/{key} ({event.created_by})"
        case _:
            return f"the {event.created_by or 'outside'}"

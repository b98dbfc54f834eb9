"""Following a clear across DAGs, from each `ExternalTaskMarker` that it reaches."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import ValidationError

from tidegate import limits
from tidegate.control.services import Services
from tidegate.control.views.targets import Target, find_targets
from tidegate.errors import Refused
from tidegate.model import codec
from tidegate.model.manifest import ExternalTask
from tidegate.model.runs import DateClaim, Run, TaskInstance
from tidegate.scheduling.selection import Selection


def with_dependents(services: Services, targets: Sequence[Target]) -> list[Target]:
    """One target for each run. A marker whose task or run does not exist leads nowhere."""
    found = {target.run.key: target for target in targets}
    followed = set()
    # Each with the markers that it may still follow. The first marker of a chain says how many.
    waiting: deque[tuple[Target, int | None]] = deque((target, None) for target in targets)
    while waiting:
        target, left = waiting.popleft()
        for marker, run in _markers(services, target):
            if (run.key, marker.task_id) in followed:
                continue
            if left == 0:
                raise Refused(
                    f"The markers that lead to {marker.dag_id}.{marker.task_id} are more than the "
                    "recursion_depth of the first. Raise that, or clear without downstream."
                )
            followed.add((run.key, marker.task_id))
            onward = replace(
                target.selection, tasks=(marker.task_id,), downstream=True, upstream=False
            )
            [reached] = find_targets(services, [run], onward)
            waiting.append((reached, (marker.depth if left is None else left) - 1))
            found[run.key] = _joined(found[run.key], reached) if run.key in found else reached
            if len(found) > limits.RUNS_PER_CHANGE:
                raise Refused(
                    f"With the runs that its markers lead to, that covers more than "
                    f"{limits.RUNS_PER_CHANGE} runs, the limit for one request. Narrow the dates."
                )
    return list(found.values())


def _markers(services: Services, target: Target) -> Iterator[tuple[ExternalTask, Run]]:
    own, graph = target.run, services.catalog.graph(target.run.graph)
    for instance in target.marks:
        marker = graph.task(instance.task_id).clears
        if marker and marker.xcom:
            record = services.store.get(TaskInstance.at(own.dag_id, own.run_id, *instance))
            marker = _as_rendered(record, marker.xcom)
        if not marker or not (date := marker.logical_date or own.logical_date):
            continue
        claim = services.store.get(DateClaim.at(marker.dag_id, date))
        run = services.store.get(Run.at(claim.dag_id, claim.run_id)) if claim else None
        tasks = services.catalog.graph(run.graph).positions if run and not run.expired else {}
        if run and marker.task_id in tasks:
            yield marker, run


def _as_rendered(record: TaskInstance | None, name: str) -> ExternalTask | None:
    """What a task has pushed is not trusted to be whole."""
    if not (record and (xcom := record.xcoms.get(name)) and xcom.text):
        return None
    try:
        marker = codec.decode(ExternalTask, xcom.text.encode())
    except ValidationError:
        return None
    return None if marker.logical_date and not marker.logical_date.tzinfo else marker


def _joined(first: Target, second: Target) -> Target:
    """Two clears, one after the other, would start some tasks twice."""
    marks = first.marks | second.marks
    return Target(first.run, Selection(tasks=tuple(marks)), marks)

"""Watching a run's deadlines. One timer is set at a time, for the next that falls."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

from tidegate import limits
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.jobs import CheckDeadlines, WorkerCall
from tidegate.model.manifest import Graph
from tidegate.model.orders import DeadlineOrder
from tidegate.model.record import Index
from tidegate.model.runs import Run
from tidegate.scheduling.deadlines import due_at, is_kept


def check(services: Services, work: CheckDeadlines) -> None:
    """Call back for those that have passed. The run notes them, so a repeat calls none twice."""

    def decide(tx: Transaction) -> None:
        run = tx.get(Run.at(work.dag_id, work.run_id))
        if run is None or run.expired:
            return
        graph = services.catalog.graph(run.graph)
        dues = _dues(services, run, graph, work)
        open_dues = {
            number: due
            for number, due in enumerate(dues)
            if due and number not in run.missed_deadlines and not is_kept(run, due)
        }
        missed = [number for number, due in open_dues.items() if due <= tx.now]
        for number in missed:
            order = DeadlineOrder(
                dag_id=run.dag_id,
                run_id=run.run_id,
                code=run.code,
                file=graph.file,
                number=number,
                due_at=open_dues[number],
            )
            tx.later(WorkerCall(order=order))
        tx.put(replace(run, missed_deadlines=(*run.missed_deadlines, *missed)))
        if coming := [due for due in open_dues.values() if due > tx.now]:
            tx.later(replace(work, dues=dues), at=min(coming))

    transact(services, decide)


def _dues(
    services: Services, run: Run, graph: Graph, work: CheckDeadlines
) -> tuple[datetime | None, ...]:
    """An average is taken once. Any other follows the run, which a clear queues anew."""
    if len(work.dues) == len(graph.deadlines):
        return tuple(
            known if each.reference == "average_runtime" else due_at(each, run, ())
            for each, known in zip(graph.deadlines, work.dues, strict=True)
        )
    durations = _durations(services, run, max((d.max_runs for d in graph.deadlines), default=0))
    return tuple(due_at(each, run, durations) for each in graph.deadlines)


def _durations(services: Services, run: Run, most: int) -> list[timedelta]:
    """From an index, which may lack the very last run. An average can do without it."""
    listing = Run.listing_of(run.dag_id)
    runs = services.store.listed(Run, Index.BY_OWNER, listing, descending=True) if most else ()
    durations = (
        each.end_date - each.start_date
        for each in islice(runs, limits.LIST_MATCHES)
        if each.start_date and each.end_date and each.state == "success" and each.key != run.key
    )
    return list(islice(durations, most))

"""Waking the tasks that wait for something, and watching another run."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from tidegate.control import strands
from tidegate.control.dags import read_dag
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.runs import Progress
from tidegate.model.strands import Strand
from tidegate.model.topics import Subscription, Topic


def notify(services: Services, topics: Iterable[Topic]) -> None:
    for topic in topics:
        for each in services.store.query(Subscription.to(topic.name)):
            key = Strand.at(each.dag_id, each.run_id, each.strand)
            transact(services, partial(strands.wake_stored, key=key))


def observe(tx: Transaction, dag_id: str, run_id: str | None) -> None:
    """Have a DAG's runs announce their tasks' ends, which costs too much to do for all DAGs.

    A run that has started took its flag from the DAG back then, so it is given one here.
    """
    state = read_dag(tx, dag_id).state
    if not state.observed:
        tx.put(replace(state, observed=True))
    progress = tx.get(Progress.at(dag_id, run_id)) if run_id else None
    if progress and not progress.observed:
        tx.put(replace(progress, observed=True))

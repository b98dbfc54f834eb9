"""Waking the tasks that wait for something, and watching another run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import partial

from tidegate.control.dags import read_dag
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import NotFound
from tidegate.model.orders import AwaitedRun, WaitRequest
from tidegate.model.runs import DateClaim, Progress
from tidegate.model.strands import Strand
from tidegate.model.topics import Subscription, Topic, date_topic, run_topic
from tidegate.model.watchers import KeptRule
from tidegate.ports import Reader

_UNKNOWN_DAG_POLL = timedelta(minutes=5)


def subscribers(store: Reader, topics: Iterable[Topic], key: str | None) -> Iterator[Subscription]:
    for topic in topics:
        for each in store.query(Subscription.to(topic.name)):
            if each.topic.glob is None or fnmatchcase(key or "", each.topic.glob):
                yield each


def notify(services: Services, topics: Iterable[Topic], key: str | None = None) -> None:
    for each in subscribers(services.store, topics, key):
        strand = Strand.at(each.dag_id, each.run_id, each.strand)
        transact(services, partial(strands.wake_stored, key=strand))


def hears(tx: Transaction, pattern_id: str) -> bool:
    """Whether EventBridge events of that pattern become signals."""
    sensed = tx.services.catalog.deployed().manifest.sensed_events
    return any(each.id == pattern_id for each in sensed) or bool(tx.get(KeptRule.at(pattern_id)))


def observe(tx: Transaction, awaited: AwaitedRun) -> Topic:
    """Have a DAG's runs announce their tasks' ends, which costs too much to do for all DAGs.

    A run that has started took its flag from the DAG back then, so it is given one here.
    """
    dag_id, run_id, date = awaited.dag_id, awaited.run_id, awaited.logical_date
    state = read_dag(tx, dag_id).state
    if not state.observed:
        tx.put(replace(state, observed=True))
    if date and (claim := tx.get(DateClaim.at(dag_id, date))):
        run_id = claim.run_id
    progress = tx.get(Progress.at(dag_id, run_id)) if run_id else None
    if progress and not progress.observed:
        tx.put(replace(progress, observed=True))
    return date_topic(dag_id, date) if date else run_topic(dag_id, run_id or "")


def resolved(tx: Transaction, wait: WaitRequest) -> WaitRequest:
    """The same wait, with a topic in the place of each run that it names."""
    topics, until = list(wait.topics), wait.until
    for awaited in wait.runs:
        try:
            topics.append(observe(tx, awaited))
        except NotFound:
            # A later deploy may bring that DAG, and nothing would announce it.
            until = min(until, tx.now + _UNKNOWN_DAG_POLL)
    return replace(wait, topics=tuple(topics), runs=(), until=until)

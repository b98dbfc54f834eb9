import logging
from collections import Counter
from dataclasses import replace

import pytest

from tests.simulation.cloud import CHANCES
from tests.simulation.guarantees import simulate
from tests.simulation.scenario import story_of
from tests.simulation.watched_store import WatchedStore
from tidegate.model.backfills import Backfill
from tidegate.model.dags import DagState
from tidegate.model.events import DedupMark
from tidegate.model.jobs import Job
from tidegate.model.pools import Pool
from tidegate.model.queues import Queue
from tidegate.model.runs import Progress

SEEDS = range(150)


@pytest.fixture(autouse=True)
def quiet():
    # Failed jobs are logged with their tracebacks, and here there are thousands.
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


def test_the_guarantees_hold_under_every_kind_of_fault():
    struck = Counter()
    for seed in SEEDS:
        violations, faults = simulate(seed)
        assert violations == [], f"seed {seed}"
        struck += faults
    assert set(struck) == {*CHANCES, "outage"}


def test_a_seed_always_gives_the_same_history():
    stores = [WatchedStore(), WatchedStore()]
    for store in stores:
        simulate(7, store)
    assert stores[0].records == stores[1].records


def is_caught(make_store, story, words=""):
    def violates(seed):
        return any(words in violation for violation in simulate(seed, make_store())[0])

    return any(violates(seed) for seed in range(2_000) if story_of(seed) == story)


@pytest.mark.parametrize(
    ("kind", "story"),
    [(DagState, "schedules"), (Progress, "graphs"), (Pool, "executors"), (DedupMark, "watchers")],
)
def test_the_simulation_catches_a_write_without_its_condition(kind, story):
    class Unconditional(WatchedStore):
        def commit(self, writes):
            super().commit([self._as_if_just_read(write) for write in writes])

        def _as_if_just_read(self, write):
            stored = self.get(write.record.key)
            if type(write.record) is not kind or stored is None:
                return write
            return replace(write, record=replace(write.record, version=stored.version))

    assert is_caught(Unconditional, story)


def test_the_simulation_catches_a_missing_outbox():
    class MessagesOnly(WatchedStore):
        """Work is announced after the commit, and nothing finds it if that is lost."""

        def listed(self, kind, *arguments, **options):
            return iter(()) if kind is Job else super().listed(kind, *arguments, **options)

    assert is_caught(MessagesOnly, "plain conditions", "never got")


def test_the_simulation_catches_a_deploy_that_passes_over_the_partitions():
    class NoListOfQueues(WatchedStore):
        def query(self, prefix, **options):
            return iter(()) if prefix.kind is Queue else super().query(prefix, **options)

    assert is_caught(NoListOfQueues, "partitioned conditions", "stranded")


def test_the_simulation_catches_a_backfill_that_follows_a_new_schedule():
    class NoAcceptedManifest(WatchedStore):
        def get(self, key):
            record = super().get(key)
            return (
                replace(record, manifest=self.deployed[-1]) if type(record) is Backfill else record
            )

    assert is_caught(NoAcceptedManifest, "schedules", "slots that it was accepted with")

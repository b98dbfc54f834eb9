import logging
from collections import Counter
from dataclasses import replace

import pytest

from tests.simulation.cloud import CHANCES
from tests.simulation.guarantees import WatchedStore, simulate
from tidegate.model.dags import DagState
from tidegate.model.events import DedupMark
from tidegate.model.jobs import Job
from tidegate.model.pools import Pool
from tidegate.model.runs import Progress

SEEDS = range(300)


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
    assert set(struck) == {*CHANCES, "stopped execution"}


def test_a_seed_always_gives_the_same_history():
    stores = [WatchedStore(), WatchedStore()]
    for store in stores:
        simulate(7, store)
    assert stores[0].records == stores[1].records


def is_caught(make_store):
    def violates(seed):
        try:
            return simulate(seed, make_store())[0]
        except LookupError:
            return True

    return any(map(violates, SEEDS))


@pytest.mark.parametrize("kind", [DagState, Progress, Pool, DedupMark])
def test_the_simulation_catches_a_write_without_its_condition(kind):
    class Unconditional(WatchedStore):
        def commit(self, writes):
            super().commit([self._as_if_just_read(write) for write in writes])

        def _as_if_just_read(self, write):
            stored = self.get(write.record.key)
            if type(write.record) is not kind or stored is None:
                return write
            return replace(write, record=replace(write.record, version=stored.version))

    assert is_caught(Unconditional)


def test_the_simulation_catches_a_missing_outbox():
    class MessagesOnly(WatchedStore):
        """Work is announced after the commit, and nothing finds it if that is lost."""

        def listed(self, kind, *arguments, **options):
            return iter(()) if kind is Job else super().listed(kind, *arguments, **options)

    def loses_work(seed):
        violations, _ = simulate(seed, MessagesOnly())
        return any("never got" in violation for violation in violations)

    assert any(map(loses_work, SEEDS))

"""No list reads more as history grows. The store offers no scan."""

import pytest

from tests.support.api import Api
from tests.support.world import FAILURE, START, World, all_of, asset, dag, task
from tidegate import limits
from tidegate.model.events import AliasLink, KnownAsset
from tidegate.model.manifest import AliasSpec
from tidegate.model.record import SHARDS
from tidegate.ports import Put

pytestmark = pytest.mark.slow

SALES = asset("sales").id
# More than a list counts.
ROUNDS = limits.LIST_MATCHES + 100
LISTS = [
    "/dags",
    "/dags/~/dagRuns",
    "/dags/~/dagRuns?state=failed",
    "/dags/report/dagRuns?state=running",
    "/dags/report/dagRuns",
    "/dags/~/dagRuns/~/taskInstances",
    "/dags/report/assets/queuedEvents",
    "/dags/starved/assets/queuedEvents",
    "/dags/starved/why",
    "/assets",
    "/assets/aliases",
    "/assets/events",
    f"/assets/events?asset_id={SALES}",
    "/assets/events?status=quarantined",
    f"/assets/{SALES}/queuedEvents",
    "/backfills",
    "/pools",
    "/ui/overview",
    "/ui/lineage",
    "/ui/dags/report/grid",
]


class CountingStore:
    """Counts the items that a request takes from the table."""

    def __init__(self, store):
        self._store = store
        self.taken = []

    def get(self, key):
        self.taken.append(key)
        return self._store.get(key)

    def get_many(self, keys):
        keys = list(keys)
        self.taken += keys
        return self._store.get_many(keys)

    def query(self, *arguments, **options):
        return map(self._take, self._store.query(*arguments, **options))

    def listed(self, *arguments, **options):
        return map(self._take, self._store.listed(*arguments, **options))

    def _take(self, record):
        self.taken.append(record)
        return record


def reads(world, target):
    api, store = Api(world), CountingStore(world.store)
    api.services = world.through(store=store)
    path, _, query = target.partition("?")
    api.get(path, **dict([query.split("=")] if query else []))
    return len(store.taken)


@pytest.fixture(scope="module")
def counts():
    """What each list reads, before and after history doubles."""
    world = World(
        dag("report", on="sales"),
        dag("starved", on=all_of("sales", "rates")),
        dag("broken", task("fail")),
        assets=["sales", "rates"],
        aliases=(AliasSpec(name="files"),),
        max_runs_per_hour=10 * ROUNDS,
    )
    world.script["fail"] = FAILURE
    world.trigger("broken")
    found = []
    for _ in range(2):
        for number in range(ROUNDS):
            world.emit("sales")
            ref = asset(f"file-{len(found)}-{number}")
            known = KnownAsset(ref=ref, created_at=START, updated_at=START, aliases=("files",))
            world.store.commit([Put(known), Put(AliasLink(alias="files", asset=ref))])
        found.append({target: reads(world, target) for target in LISTS})
    return found


@pytest.mark.parametrize("target", LISTS)
def test_a_list_reads_no_more_once_history_has_doubled(counts, target):
    before, after = counts
    assert after[target] <= before[target]


def test_a_rare_state_is_found_without_reading_the_other_runs(counts):
    assert counts[1]["/dags/~/dagRuns?state=failed"] < SHARDS


def test_the_list_of_dags_fetches_no_graph():
    world = World(dag("a"), dag("b"))
    api = Api(world)
    api.services = world.through()
    assert api.get("/dags")["total_entries"] == 2
    assert api.services.catalog.graph.cache_info().misses == 0

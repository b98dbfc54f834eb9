"""Whatever a task or a person does, each item and each commit stays within DynamoDB's limits."""

from datetime import timedelta

import pytest

from tests.support.world import FAILURE, START, World, asset, dag, every, task
from tidegate import limits
from tidegate.control.runs import backfills
from tidegate.model import codec
from tidegate.model.backfills import BackfillRequest
from tidegate.model.dags import ActiveRun, DagState, LastRun, Pause
from tidegate.model.manifest import AssetSpec
from tidegate.model.orders import Outcome, OutletEvent, WaitRequest, XCom
from tidegate.model.pools import Pool
from tidegate.model.runs import RunEvents
from tidegate.model.sizes import item_bytes
from tidegate.model.topics import Signal, signal_topic
from tidegate.model.watchers import PolledWatcher

LONGEST_ID, LARGEST_NUMBER = "x" * limits.ID_CHARS, 2**53 - 1
# JSON takes six bytes for each.
WORST_TEXT = "\x01" * limits.NOTE_CHARS
PLACE = ActiveRun(run_id=LONGEST_ID, generation=1_000, backfill_id=LARGEST_NUMBER)
EVENT_IDS = (LARGEST_NUMBER,) * limits.EVENTS_PER_RUN


@pytest.mark.parametrize(
    "fullest",
    [
        DagState(
            dag_id=LONGEST_ID,
            created_at=START,
            release=1,
            manifest=LONGEST_ID,
            pauses=(Pause(start=START, end=START),) * 8,
            active=(PLACE,) * limits.ACTIVE_RUNS_WITH_BACKFILLS,
            last_run=LastRun(run_id=LONGEST_ID, state="success", end_date=START),
            armed=(START,) * 32,
            timetable_error=WORST_TEXT,
        ),
        RunEvents(dag_id=LONGEST_ID, run_id=LONGEST_ID, event_ids=EVENT_IDS, seen_ids=EVENT_IDS),
        Pool(name=LONGEST_ID, holders={f"{n:080}": 1 for n in range(limits.POOL_SLOTS)}),
        Signal(name=LONGEST_ID, id=1, sent_at=START, payload={"": "x" * limits.EVENT_BYTES}),
    ],
    ids=lambda record: record.KIND,
)
def test_an_item_fits_at_the_limits_that_bound_it(fullest):
    assert item_bytes(fullest) <= limits.ITEM_BYTES


def test_many_long_errors_do_not_fill_a_tasks_item():
    world = World(dag("d", task("work", retries=79, retry_delay=timedelta())))
    world.script["work"] = {**FAILURE, "error": WORST_TEXT}
    run = world.trigger("d")
    record = world.instance(run, "work")
    assert (world.latest(run).state, record.past_tries[-1].try_number) == ("failed", 79)
    assert item_bytes(record) < limits.ITEM_BYTES / 4


def test_xcoms_that_add_up_over_a_tasks_waits_fail_it_with_the_reason():
    def pushing(order):
        xcoms = {f"{order.deferrals}-{n}": XCom(text="1" * 2_000) for n in range(25)}
        wait = WaitRequest(until=START, waiting_for="nothing")
        return codec.to_plain(Outcome(state="deferred", deferral=wait, xcoms=xcoms))

    world = World(dag("d"))
    world.script["work"] = pushing
    assert "too many XComs" in world.instance(world.trigger("d"), "work").error


@pytest.mark.parametrize(("more", "state"), [(0, "success"), (1, "failed")])
def test_the_aliases_of_an_event(more, state):
    aliases = tuple(f"alias_{n}" for n in range(limits.ALIASES_PER_EVENT + more))
    event = OutletEvent(asset_id=asset("a").id, asset=asset("a"), aliases=aliases)
    world = World(dag("d", task("work", outlet_aliases=aliases)))
    world.script["work"] = codec.to_plain(Outcome(state="success", events=(event,)))
    assert world.latest(world.trigger("d")).state == state
    assert len(world.events("a")) == 1 - more


def test_a_step_that_publishes_leaves_waits_and_starts_many_tasks_fits_in_one_commit():
    outlets = [f"asset_{n}" for n in range(8)]
    after = [task(f"after_{n}", "work", pool="db", max_active_per_dag=1) for n in range(40)]
    tasks = task("work", outlets=outlets, pool="db", max_active_per_dag=1), *after
    timed = dag("d", *tasks, time=every("@daily"), graph={"max_active_tasks": 40})
    world = World(timed, pools={"db": 40})
    topics = tuple(signal_topic(str(n)) for n in range(limits.TOPICS_PER_WAIT))
    wait = WaitRequest(until=START + timedelta(minutes=1), topics=topics, waiting_for="any")
    events = tuple(OutletEvent(asset_id=asset(name).id, dedup_key="key") for name in outlets)
    waiting, done = (
        Outcome(state="deferred", deferral=wait),
        Outcome(state="success", events=events),
    )
    world.script["work"] = lambda order: codec.to_plain(done if order.deferrals > 1 else waiting)
    day = START.replace(second=0) - timedelta(days=1)
    backfills.create(
        world.services, BackfillRequest(dag_id="d", from_date=day, to_date=day, downstream="once")
    )
    world.pass_time(minutes=2)
    assert world.states("d") == ["success"]


def test_a_polled_event_that_is_too_large_fails_its_watcher_and_not_the_scheduler():
    watcher = PolledWatcher(name="w", file="dags.py", interval=timedelta(minutes=1))
    world = World(dag("d", on="a"))
    world.worker_calls["poll"] = lambda order: {"payloads": ["x" * limits.ITEM_BYTES]}
    world.deploy(dag("d", on="a"), assets=[AssetSpec(ref=asset("a"), polled_watchers=(watcher,))])
    [(_, message)] = world.alerts.sent
    assert "the limit is 300 KiB" in message

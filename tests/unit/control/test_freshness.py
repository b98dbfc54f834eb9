"""`.within()`, `.latest()`, quiet periods and freshness alerts."""

from datetime import UTC, datetime, timedelta

from tests.support.world import World, all_of, asset, dag, latest, within
from tidegate.control.consumers import corrections
from tidegate.model.manifest import AssetSpec

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
HOUR = timedelta(hours=1)


def test_an_event_that_is_too_old_is_dropped_as_expired(new_world):
    world = new_world(dag("d", on=all_of(within("a", hours=12), "b")), now=MONDAY + HOUR)
    a1 = world.emit("a")
    world.run_until(MONDAY + 25 * HOUR)
    assert world.delivery(a1, "d").reason.startswith("It expired")
    b1 = world.emit("b")
    assert world.runs("d") == []
    world.run_until(MONDAY + 27 * HOUR)
    a2 = world.emit("a")
    assert world.batches("d") == [[b1, a2]]


def test_events_that_were_complete_in_time_do_not_expire_while_they_wait_for_room(new_world):
    world = new_world(dag("d", on=all_of(within("a", hours=1), "b"), max_active_runs=1))
    world.tasks_take(hours=5)
    posted = [world.emit(name) for name in "abab"]
    world.pass_time(hours=6)
    assert world.batches("d") == [posted[:2], posted[2:]]


def test_the_latest_event_is_seen_by_every_run_and_not_used_up(new_world):
    world = new_world(dag("d", on=all_of(latest("a"), "b")))
    a1, *posted = [world.post(name) for name in "abbb"]
    world.settle()
    assert world.batches("d") == [[b] for b in posted]
    assert [world.seen_by(run) for run in world.runs("d")] == [[a1, b] for b in posted]
    assert world.delivery(a1, "d") is None


def test_a_latest_event_that_is_too_old_holds_the_run_until_a_newer_comes(new_world):
    world = new_world(dag("d", on=all_of(latest("a", within=HOUR), "b")))
    world.emit("a")
    world.pass_time(hours=2)
    b1 = world.emit("b")
    assert world.runs("d") == []
    a2 = world.emit("a")
    assert [world.seen_by(run) for run in world.runs("d")] == [[b1, a2]]


def test_after_a_retraction_the_latest_event_is_the_one_before(new_world):
    world = new_world(dag("d", on=all_of(latest("a"), "b")))
    good, bad = world.emit("a"), world.emit("a")
    corrections.retract(world.services, bad, "wrong rates", by=None)
    b1 = world.emit("b")
    assert [world.seen_by(run) for run in world.runs("d")] == [[good, b1]]


def test_two_hundred_parts_within_a_quiet_period_give_one_run_and_few_timers(new_world):
    world = new_world(dag("d", on="a", batch=True, schedule={"quiet_period": timedelta(minutes=2)}))
    for _ in range(200):
        last = world.clock.now()
        world.emit("a")
        world.pass_time(seconds=1)
    world.pass_time(minutes=5)
    assert [len(batch) for batch in world.batches("d")] == [200]
    assert (
        timedelta()
        <= world.runs("d")[0].start_date - last - timedelta(minutes=2)
        <= timedelta(seconds=1)
    )
    assert len(world.machine.statuses) < 6


def test_deliveries_that_lag_by_more_than_the_quiet_period_still_give_one_run(new_world):
    world = new_world(
        dag("d", on="a", batch=True, schedule={"quiet_period": timedelta(seconds=10)})
    )
    for _ in range(60):
        world.post("a")
    late = [world.store.stream.popleft() for _ in range(60)]
    world.clock.sleep(20)
    for job in late:
        world.store.stream.append(job)
        world.pass_time(seconds=1)
    world.pass_time(minutes=1)
    assert [len(batch) for batch in world.batches("d")] == [60]


def test_silence_gives_one_alert_on_time_whatever_is_deployed_meanwhile():
    watched = [AssetSpec(ref=asset("a"), freshness=26 * HOUR)]
    world = World(now=MONDAY + 6 * HOUR, assets=watched)
    world.emit("a")
    world.run_until(MONDAY + 12 * HOUR)
    world.deploy(dag("new"), assets=watched, code=b"new")
    world.run_until(MONDAY + 32 * HOUR - timedelta(seconds=1))
    assert world.alerts.sent == []
    world.pass_time(seconds=2)
    assert [subject for subject, _ in world.alerts.sent] == ["a is late"]
    world.pass_time(days=9)
    [late] = [detail for kind, detail in world.bus.announced if kind == "Asset Late"]
    assert (late["due_at"], len(world.alerts.sent)) == ("2026-03-03T08:00:00+00:00", 1)


def test_an_asset_that_never_had_an_event_alerts_and_does_so_again_after_it_recovers():
    world = World(assets=[AssetSpec(ref=asset("a"), freshness=HOUR)])
    world.pass_time(hours=3)
    assert "It has had no event" in world.alerts.sent[0][1]
    for _ in range(4):
        world.emit("a")
        world.pass_time(minutes=50)
    assert len(world.alerts.sent) == 1
    world.pass_time(minutes=11)
    assert len(world.alerts.sent) == 2

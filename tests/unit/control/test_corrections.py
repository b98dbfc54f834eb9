"""Checks, quarantine, retraction, replay and aliases."""

from contextlib import suppress

import pytest

from tests.support.interleavings import every_interleaving
from tests.support.world import FAILURE, SUCCESS, World, all_of, asset, crash, dag, task
from tidegate.control.consumers import corrections
from tidegate.errors import AlreadyExists, Invalid, Refused
from tidegate.model import codec
from tidegate.model.conditions import OnAsset
from tidegate.model.events import QueuedEvent
from tidegate.model.manifest import AssetSpec, alias_id
from tidegate.scheduling.secrets import refuse_secrets


def checked_world(reply):
    world = World(dag("d", on="a"), assets=[AssetSpec(ref=asset("a"), checks_file="dags.py")])
    world.worker_calls["check"] = reply if callable(reply) else lambda order: reply
    return world


def test_an_event_that_passes_its_checks_is_delivered():
    world = checked_world({"failure": None})
    assert [[world.emit("a")]] == world.batches("d")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [({"failure": "has_rows: 0 rows"}, "0 rows"), (crash("Boom"), "Boom"), ({}, "no answer")],
)
def test_an_event_that_fails_a_check_starts_nothing_until_it_is_released(reply, reason):
    world = checked_world(reply)
    event = world.emit("a")
    world.pass_time(days=1)
    assert (world.events("a")[0].status, world.runs("d")) == ("quarantined", [])
    assert reason in world.events("a")[0].reason
    assert (len(world.alerts.sent), world.bus.announced) == (1, [])
    corrections.release(world.services, event, by="ana")
    with pytest.raises(AlreadyExists, match="not quarantined"):
        corrections.release(world.services, event, by="ana")
    world.settle()
    assert world.batches("d") == [[event]]


def test_a_retracted_event_is_dropped_where_it_is_pending_and_stays_where_it_was_taken(new_world):
    world = new_world(dag("quick", on="a"), dag("joined", on=all_of("a", "b")))
    event = world.emit("a")
    corrections.retract(world.services, event, "the file was empty", by="ana")
    world.emit("b")
    assert world.delivery(event, "quick").state == "consumed"
    assert world.delivery(event, "joined").reason == "The event was retracted: the file was empty"
    assert world.runs("joined") == []
    with pytest.raises(Refused, match="retracted"):
        corrections.replay_event(world.services, event, None, by=None)


@pytest.mark.parametrize(("on_pause", "runs", "drops"), [("drop", 1, 2), ("hold", 3, 0)])
def test_events_during_a_pause_are_dropped_on_record_or_held(new_world, on_pause, runs, drops):
    world = new_world(dag("d", on="a", on_pause=on_pause))
    world.pause("d")
    posted = [world.emit("a"), world.emit("a")]
    world.unpause("d")
    posted.append(world.emit("a"))
    assert len(world.runs("d")) == runs
    assert [world.delivery(event, "d").state for event in posted].count("dropped") == drops


def test_a_dropped_event_is_replayed_once_and_only_where_it_was_dropped(new_world):
    world = new_world(dag("paused", on="a", start_paused=True), dag("active", on="a"))
    event = world.emit("a")
    world.unpause("paused")
    corrections.replay_event(world.services, event, None, by="ana")
    world.settle()
    with pytest.raises(AlreadyExists):
        corrections.replay_event(world.services, event, None, by="ana")
    assert world.batches("paused") == world.batches("active") == [[event]]
    [first] = world.delivery(event, "paused").earlier
    assert (first.state, first.replayed_by) == ("dropped", "ana")


@pytest.mark.parametrize("size", [2, 45])
def test_a_failed_runs_events_are_replayed_into_one_new_run(new_world, size):
    world = new_world(dag("d", on=all_of("a", "b")))
    world.script["work"] = FAILURE
    posted = [world.emit(name) for name in "a" * (size - 1) + "b"]
    world.script["work"] = SUCCESS
    [failed] = world.runs("d")
    corrections.replay_run(world.services, "d", failed.run_id, by=None)
    world.settle()
    assert (world.states("d").count("success"), world.batches("d")) == (1, [posted, posted])
    with pytest.raises(AlreadyExists):
        corrections.replay_run(world.services, "d", failed.run_id, by=None)


def test_a_replay_and_a_retraction_at_the_same_moment_leave_nothing_pending(new_world):
    def set_up():
        world = new_world(dag("d", on=all_of("a", "b"), start_paused=True))
        event = world.emit("a")

        def replay(services):
            with suppress(AlreadyExists, Refused):
                corrections.replay_event(services, event, None, by=None)

        return world, [replay, lambda services: corrections.retract(services, event, "no", by=None)]

    assert {len(world.all(QueuedEvent)) for world in every_interleaving(set_up)} == {0}


def test_a_dag_that_was_deployed_later_can_be_given_an_old_event(new_world):
    world = new_world()
    event = world.emit("a")
    world.deploy(dag("d", on="a"))
    corrections.replay_event(world.services, event, "d", by=None)
    world.settle()
    assert world.batches("d") == [[event]]


def test_queued_events_can_be_removed_and_say_who_did_it(new_world):
    world = new_world(dag("d", on=all_of("a", "b", "c")))
    removed, kept = world.emit("a"), world.emit("b")
    assert corrections.drop_queued(world.services, "d", asset("a").id, None, by="ana") == 1
    assert [queued.event_id for queued in world.all(QueuedEvent)] == [kept]
    assert "by ana" in world.delivery(removed, "d").reason


def test_an_event_through_an_alias_reaches_both_consumers_once_and_the_link_lasts(new_world):
    alias = OnAsset(alias_id("any"))
    world = new_world(
        dag("producer", task("make", outlet_aliases=("any",))),
        dag("of_alias", on=alias),
        dag("of_asset", on="a"),
        dag("of_both", on=all_of(alias, "a")),
    )
    through = {"asset_id": asset("a").id, "asset": codec.to_plain(asset("a"))}
    world.script["make"] = {**SUCCESS, "events": [{**through, "aliases": ["any"]}]}
    world.trigger("producer", run_id="declared")
    world.script["make"] = {**SUCCESS, "events": [{**through, "aliases": ["undeclared"]}]}
    world.trigger("producer", run_id="undeclared")
    world.emit("a")
    expected = [[event.id] for event in world.events("a")]
    assert len(expected) == 2
    assert (
        world.batches("of_alias")
        == world.batches("of_asset")
        == world.batches("of_both")
        == expected
    )


def test_a_tasks_dedup_key_makes_a_rerun_publish_nothing_new():
    world = World(dag("d", task("make", outlets=["a"])))
    world.script["make"] = {**SUCCESS, "events": [{"asset_id": asset("a").id, "dedup_key": "v1"}]}
    for run_id in ("first", "second"):
        world.trigger("d", run_id=run_id)
    assert len(world.events("a")) == 1


@pytest.mark.parametrize(
    "extra",
    [
        {"password": "x"},
        {"db": {"apiKey": "x"}},
        {"AWS_SECRET_ACCESS_KEY": "x"},
        {"at": ["pg://u:x@h"]},
    ],
)
def test_a_plain_secret_in_extra_is_refused(extra):
    with pytest.raises(Invalid, match="Name a connection"):
        refuse_secrets(extra)


def test_what_only_sounds_like_a_secret_is_accepted():
    extra = {
        "key": "in/a.csv",
        "tokens": "7",
        "next_token": "n",
        "secret_name": "db",
        "password": "",
    }
    assert refuse_secrets({**extra, "url": "https://host:8080/a@b"}) is None

from datetime import timedelta

import pytest

from tests.support.world import START, World, all_of, dag, every
from tidegate.control.dags import read_dag
from tidegate.control.transaction import Transaction
from tidegate.errors import AlreadyExists, NotFound, Refused


def test_a_retired_dag_keeps_its_history_drops_its_pending_events_and_can_come_back(new_world):
    consumer = dag("consumer", on=all_of("a", "b"))
    world = new_world(consumer)
    first = [world.emit("a"), world.emit("b")]
    pending = world.emit("a")
    world.deploy()
    assert world.dag_state("consumer").retired
    assert world.delivery(pending, "consumer").reason == "The DAG was retired."
    with pytest.raises(Refused, match="retired"):
        world.trigger("consumer")
    world.deploy(consumer)
    second = [world.emit("b"), world.emit("a")]
    assert world.batches("consumer") == [first, second]


def test_a_changed_condition_keeps_the_events_that_it_still_names(new_world):
    world = new_world(dag("consumer", on=all_of("a", "b", "c")))
    kept, unwanted = world.emit("a"), world.emit("b")
    world.deploy(dag("consumer", on="a"))
    assert world.batches("consumer") == [[kept]]
    assert "no longer scheduled" in world.delivery(unwanted, "consumer").reason


def test_a_redeploy_leaves_a_pause_as_it_is():
    world = World(dag("d", start_paused=True))
    assert world.dag_state("d").paused
    world.unpause("d")
    world.deploy(dag("d", start_paused=True, max_active_runs=3))
    assert not world.dag_state("d").paused


def test_a_dag_that_a_deploy_leaves_alone_still_knows_its_next_tick():
    world = World(dag("d", time=every("@daily")))
    world.deploy(dag("d", time=every("@daily")), dag("new"), code=b"new")
    assert read_dag(Transaction(world.services), "d").state.next_tick.day == START.day + 1


def test_a_retired_dag_stops_ticking():
    world = World(dag("d", time=every("* * * * *")))
    world.pass_time(minutes=2)
    world.deploy()
    world.pass_time(minutes=10)
    assert len(world.runs("d")) == 2


def test_an_unknown_dag_gets_a_suggestion():
    with pytest.raises(NotFound, match="Did you mean 'sales'"):
        World(dag("sales")).trigger("sale")


def test_a_run_id_and_a_logical_date_are_each_used_once():
    world = World(dag("d"))
    world.trigger("d", run_id="first", logical_date=START)
    with pytest.raises(AlreadyExists, match="this id"):
        world.trigger("d", run_id="first")
    with pytest.raises(AlreadyExists, match="logical date: first"):
        world.trigger("d", run_id="second", logical_date=START)
    with pytest.raises(Refused, match="kept for scheduled runs"):
        world.trigger("d", run_id="scheduled__mine")


def test_a_manual_run_waits_for_its_time_and_for_room():
    world = World(dag("d", max_active_runs=1))
    world.tasks_take(minutes=10)
    later = world.trigger("d", run_after=START + timedelta(minutes=5))
    world.trigger("d")
    world.pass_time(minutes=9)
    assert world.states("d") == ["running", "queued"]
    world.pass_time(minutes=1)
    assert world.latest(later).start_date == START + timedelta(minutes=10)

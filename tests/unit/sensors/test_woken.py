from datetime import date, time, timedelta

import pendulum
import pytest

from tests.support.waiting_room import NOON, Room, dag_of, running
from tidegate import DAG, Asset, TaskGroup, task
from tidegate.control.assets import events, signals
from tidegate.model.topics import Signal
from tidegate.operators import EmptyOperator, TriggerDagRunOperator
from tidegate.sensors import (
    AssetEventSensor,
    DateTimeSensor,
    DayOfWeekSensor,
    EventBridgeSensor,
    ExternalTaskSensor,
    SignalSensor,
    TimeDeltaSensor,
    TimeSensor,
    WaitSensor,
)

HOUR = 3600


@pytest.mark.parametrize(
    ("sensor", "arguments", "seconds"),
    [
        (TimeDeltaSensor, {"delta": timedelta(hours=2), "deferrable": True}, 2 * HOUR),
        (TimeSensor, {"target_time": time(15)}, 3 * HOUR),
        (DateTimeSensor, {"target_time": "{{ ds }} 15:00+01:00"}, 2 * HOUR),
        (WaitSensor, {"time_to_wait": 60}, HOUR),
        (DayOfWeekSensor, {"week_day": "saturday"}, 12 * HOUR),
    ],
)
def test_a_time_is_one_wait(sensor, arguments, seconds):
    room = running(sensor, **arguments)
    assert room.task().state == "deferred"
    assert room.after(days=1).task().state == "success"
    assert room.invocations == [("t", 0), ("t", seconds)]


def test_a_time_of_day_is_in_the_dag_s_zone():
    with DAG("d", start_date=pendulum.datetime(2026, 1, 1, tz="Asia/Seoul")) as dag:
        TimeSensor(task_id="t", target_time=time(22))
    assert Room(dag).start().after(days=1).moments() == [0, HOUR]


def test_a_signal_wakes_only_the_task_that_it_matches_and_nothing_polls():
    room = running(SignalSensor, name="export", match={"job": {"day": "{{ ds }}", "part": "7"}})
    signals.send(room.after(hours=1).services, "export", {"job": {"day": "2026-01-01", "part": 7}})
    assert room.after(days=1).task().state == "deferred"
    signals.send(room.services, "export", payload := {"job": {"day": "2026-01-02", "part": 7}})
    assert room.returned() == payload
    assert room.moments() == [0, HOUR, 25 * HOUR]


@pytest.mark.parametrize(
    ("since", "state"),
    [(None, "deferred"), (timedelta(hours=2), "success"), ("2026-01-02", "success")],
)
def test_since_says_how_old_a_signal_or_an_asset_event_may_be(since, state):
    with DAG("d") as dag:
        SignalSensor(task_id="signal", name="export", since=since)
        AssetEventSensor(task_id="asset", asset=Asset("orders"), since=since)
    room = Room(dag)
    signals.send(room.services, "export", {})
    emit(room)
    assert room.after(hours=1).start().result().tasks == {"signal": state, "asset": state}


def emit(room, **extra):
    [asset] = room.services.catalog.deployed().manifest.assets
    events.emit(room.services, events.NewEvent(asset=asset.ref, extra=extra))


def test_an_asset_event_wakes_its_sensor():
    room = running(AssetEventSensor, asset=Asset("orders")).after(hours=1)
    emit(room, rows=3)
    assert room.returned()["extra"] == {"rows": 3}


def test_a_function_picks_among_the_events_of_a_pattern():
    room = running(
        EventBridgeSensor, pattern={"source": ["erp"]}, match=lambda event, ds: event["day"] == ds
    )
    [rule] = room.services.catalog.deployed().manifest.sensed_events
    for day in (1, 2, 3):
        signals.send(room.services, Signal.of_pattern(rule.id), {"day": str(date(2026, 1, day))})
    assert room.returned() == {"day": "2026-01-02"}


def other(fails=False):
    with DAG("other") as dag:
        with TaskGroup("load"):
            EmptyOperator(task_id="first") >> (slow := WaitSensor(task_id="slow", time_to_wait=60))
        last = task(lambda: 1 / (not fails), task_id="last")()
        slow >> WaitSensor(task_id="slower", time_to_wait=60) >> last
    return dag


@pytest.mark.parametrize(
    ("target", "hours"),
    [({"external_task_id": "load.first"}, 1), ({"external_task_group_id": "load"}, 2), ({}, 3)],
)
def test_another_dag_s_task_group_or_run_wakes_its_sensor(target, hours):
    room = Room(dag_of(ExternalTaskSensor, external_dag_id="other", **target), other())
    room.start(logical_date=NOON).after(hours=1).start("other", logical_date=NOON).after(days=1)
    assert (room.task().state, room.task().end_date) == ("success", NOON + timedelta(hours=hours))
    assert room.moments() == [HOUR * n for n in range(hours + 1)]


@pytest.mark.parametrize(
    ("arguments", "state"),
    [
        ({"failed_states": ["failed"]}, "failed"),
        ({"failed_states": ["failed"], "soft_fail": True}, "skipped"),
        ({"external_task_id": "last", "skipped_states": ["failed"]}, "skipped"),
        ({"external_task_id": "lost", "check_existence": True}, "failed"),
        ({}, "deferred"),
    ],
)
def test_a_run_that_has_failed_before_the_wait_is_judged_by_the_states_given(arguments, state):
    delta = timedelta(days=1)
    waiter = dag_of(ExternalTaskSensor, external_dag_id="other", execution_delta=delta, **arguments)
    room = Room(waiter, other(fails=True)).start("other", logical_date=NOON - delta).after(hours=3)
    assert room.start(logical_date=NOON).task().state == state


@pytest.mark.parametrize(("fails", "state"), [(False, "success"), (True, "failed")])
def test_a_task_waits_for_the_run_that_it_triggers(fails, state):
    waiter = dag_of(TriggerDagRunOperator, trigger_dag_id="other", wait_for_completion=True)
    room = Room(waiter, other(fails)).start()
    assert room.task().state == "deferred"
    assert room.after(days=1).task().state == room.result("other").state == state


@pytest.mark.parametrize(("deferrable", "state"), [(False, "failed"), (True, "deferred")])
def test_execution_timeout_ends_the_wait_for_a_run_where_it_does_in_airflow(deferrable, state):
    waiter = dag_of(
        TriggerDagRunOperator,
        trigger_dag_id="other",
        wait_for_completion=True,
        deferrable=deferrable,
        execution_timeout=timedelta(minutes=20),
    )
    room = Room(waiter, other()).start()
    assert room.after(minutes=19).task().state == "deferred"
    assert room.after(minutes=2).task().state == state


def test_a_run_that_is_reset_is_waited_for_anew_under_its_own_id():
    waiter = dag_of(
        TriggerDagRunOperator,
        trigger_dag_id="other",
        logical_date=NOON,
        reset_dag_run=True,
        wait_for_completion=True,
    )
    room = Room(waiter, other()).start("other", run_id="old", logical_date=NOON).after(hours=3)
    assert room.start().after(hours=1).task().state == "deferred"
    assert room.after(hours=2).task().state == "success"
    assert room.result().xcoms["t"] == {"trigger_run_id": "old"}


def test_a_signal_that_nobody_could_send_fails_its_sensor():
    sensor = Room(dag_of(SignalSensor, name="@export")).start().task()
    assert (sensor.state, "does not start with @" in sensor.error) == ("failed", True)


def test_dag_test_does_not_wait_for_what_cannot_come(capsys):
    result = dag_of(SignalSensor, name="export").test()
    assert "timed out" in result.task_errors["t"]
    assert "cannot come in this process" in capsys.readouterr().out

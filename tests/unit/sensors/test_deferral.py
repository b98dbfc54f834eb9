import asyncio
from datetime import timedelta

import pytest

from tests.support.waiting_room import NOON, running
from tidegate import Asset, BaseOperator
from tidegate.runtime.waits.slices import run_slice
from tidegate.triggers import (
    BaseTrigger,
    StartTriggerArgs,
    TaskFailedEvent,
    TaskSkippedEvent,
    TaskSuccessEvent,
    TimeDeltaTrigger,
    TriggerEvent,
)


class Scripted(BaseTrigger):
    cleanups = 0

    def __init__(self, script):
        self.script = script

    def serialize(self):
        return f"{__name__}.Scripted", {"script": self.script}

    async def cleanup(self):
        self.cleanups += 1

    async def run(self):
        match self.script:
            case "sleeps twice":
                await asyncio.sleep(600)
                await asyncio.sleep(300)
                yield TriggerEvent("rested")
            case "never gets there":
                while True:
                    await asyncio.sleep(2 * 86_400)
            case "hangs":
                yield TriggerEvent(1)
                try:
                    await asyncio.Event().wait()
                except asyncio.CancelledError:
                    yield TriggerEvent("cancelled")
            case "raises":
                raise ValueError("no route")
            case "success":
                yield TaskSuccessEvent(xcoms={"rows": 3})
            case "skipped":
                yield TaskSkippedEvent()
            case "failed":
                yield TaskFailedEvent()


class Deferring(BaseOperator):
    def __init__(self, *, trigger, timeout=None, **kwargs):
        super().__init__(**kwargs)
        self.trigger, self.timeout = trigger, timeout

    def execute(self, context):
        kwargs = {"token": "s3cret"}
        self.defer(trigger=self.trigger(), method_name="done", kwargs=kwargs, timeout=self.timeout)

    def done(self, context, event, token):
        return [event, token, context["ti"].start_date]


def deferring(script, **arguments):
    return running(Deferring, trigger=lambda: Scripted(script), **arguments)


def test_a_time_trigger_is_one_wait_however_long_and_its_arguments_stay_out_of_the_table():
    room = running(Deferring, trigger=lambda: TimeDeltaTrigger(timedelta(days=5)))
    assert room.task().state == "deferred"
    assert "s3cret" not in repr(room.task())
    assert room.after(days=6).returned() == [NOON + timedelta(days=5), "s3cret", NOON]
    assert room.moments() == [0, 5 * 86_400]


def test_a_trigger_s_long_sleeps_are_waited_out_with_no_worker():
    room = deferring("sleeps twice")
    assert "sleeps 600 s at test_deferral.py" in room.task().waiting_for
    assert room.after(hours=1).returned()[0] == "rested"
    assert room.moments() == [0, 600, 900]


@pytest.mark.parametrize(("timeout", "seconds"), [(None, "604,800"), (60, "60")])
def test_a_trigger_that_gets_nowhere_times_out_and_says_where_it_was(timeout, seconds):
    error = deferring("never gets there", timeout=timeout).after(days=8).task().error
    assert f"timed out after {seconds} s of waiting for Scripted, which sleeps" in error


@pytest.mark.parametrize(
    ("script", "error"), [("raises", "no route"), ("ends", "without yielding")]
)
def test_a_trigger_that_raises_or_ends_costs_a_try(script, error):
    ended = deferring(script, retries=1, retry_delay=1).after(minutes=1).task()
    assert (ended.state, ended.try_number) == ("failed", 2)
    assert error in ended.error


@pytest.mark.parametrize("state", ["success", "skipped", "failed"])
def test_an_event_can_end_the_task_and_only_success_publishes(state):
    result = deferring(state, outlets=[Asset("out")], retries=1).result()
    assert (result.tasks["t"], len(result.emitted)) == (state, state == "success")
    assert result.xcoms.get("t", {}) == ({"rows": 3} if state == "success" else {})


def test_an_operator_can_start_from_its_trigger():
    class Starting(BaseOperator):
        start_from_trigger = True
        start_trigger_args = StartTriggerArgs(
            f"{__name__}.Scripted", "done", {"script": "sleeps twice"}
        )

        def done(self, context, event):
            return event

    assert running(Starting).after(hours=1).returned() == "rested"


def test_a_slice_ends_a_trigger_that_hangs_and_keeps_only_what_it_yielded_before():
    ran = run_slice(trigger := Scripted("hangs"), 0.05)
    assert (ran.events, ran.ended, trigger.cleanups) == ([TriggerEvent(1)], False, 1)

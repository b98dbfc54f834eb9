"""Triggers written as providers write theirs, for a job that runs elsewhere."""

import asyncio
import time
from datetime import timedelta

import pytest

from tests.support.api import Api
from tests.support.waiting_room import NOON, running
from tidegate import BaseOperator
from tidegate.airflow_compat.core.helpers import poke_mode_only
from tidegate.control.runs import clearing, stopping
from tidegate.runtime.waits.slices import run_slice
from tidegate.scheduling.selection import Selection
from tidegate.sdk.graph.links import BaseOperatorLink
from tidegate.sensors import BaseSensorOperator
from tidegate.triggers import BaseTrigger, TimeDeltaTrigger, TriggerEvent

heard = []


@pytest.fixture(autouse=True)
def forget():
    heard.clear()


class Trigger(BaseTrigger):
    def __init__(self, **arguments):
        self._names = list(arguments)
        vars(self).update(arguments)

    def serialize(self):
        return f"{__name__}.{type(self).__name__}", {n: vars(self)[n] for n in self._names}


class Endless(Trigger):
    async def run(self):
        while True:
            await asyncio.sleep(600)
        yield

    async def on_kill(self):
        heard.append("trigger's on_kill")

    async def cleanup(self):
        heard.append("cleanup")


class StopsWhenCancelled(Trigger):
    async def run(self):
        try:
            while True:
                await asyncio.sleep(600)
        except asyncio.CancelledError:
            heard.append("cancelled")
            raise
        yield


class Counting(Trigger):
    async def run(self):
        for _ in range(self.max_attempts):
            await asyncio.sleep(self.delay)
        yield TriggerEvent("out of attempts")


class Forwarding(Trigger):
    async def run(self):
        tokens = {"output": None, "error": None}
        while len(heard) < 8:
            for log, token in tokens.items():
                tokens[log] = await self._forward_logs(object(), log, token)
            await asyncio.sleep(600)
        yield TriggerEvent("read")

    async def _forward_logs(self, logs_client, log_group, next_token):
        line = int(next_token or 0)
        heard.append(f"{log_group} {line}")
        return str(line + 1)


class Timing(Trigger):
    async def run(self):
        end = time.monotonic() + self.timeout
        while time.monotonic() + 1 < end:
            await asyncio.sleep(600)
        yield TriggerEvent("out of time")


class Following(Trigger):
    async def run(self):
        while self.line < 6:
            heard.append(self.line)
            self.line += 1
            await asyncio.sleep(600)
        yield TriggerEvent("read")


class Posting(Trigger):
    async def run(self):
        heard.append("sent")
        await asyncio.to_thread(time.sleep, 0.2)
        yield TriggerEvent("answered")


class JobPage(BaseOperatorLink):
    name = "Job"

    def get_link(self, operator, *, ti_key):
        return f"https://jobs.example.com/{operator.task_id}?try={ti_key.try_number}"


class Job(BaseOperator):
    operator_extra_links = (JobPage(),)

    def __init__(self, *, trigger, timeout=None, **kwargs):
        super().__init__(**kwargs)
        self.trigger, self.timeout, self.job_id = trigger, timeout, None

    def execute(self, context):
        self.job_id = f"job-{context['ti'].try_number}"
        self.defer(trigger=self.trigger(), method_name="execute_complete", timeout=self.timeout)

    def execute_complete(self, context, event):
        return event

    def on_kill(self):
        heard.append(f"stopped {self.job_id}")


def cancel(room):
    stopping.mark_run(room.services, "d", room.task().run_id, "failed")


def clear(room):
    clearing.clear(room.services, "d", room.task().run_id, Selection())


def mark(room):
    clearing.mark_tasks(room.services, "d", room.task().run_id, Selection(), "success")


@pytest.mark.parametrize("end", [cancel, clear, mark, lambda room: room.after(hours=1)])
def test_a_wait_that_is_cut_short_stops_its_job_once(end):
    room = running(Job, trigger=Endless, timeout=timedelta(hours=1)).after(minutes=30)
    assert heard == []

    end(room)
    room.after(minutes=20)

    assert heard == ["trigger's on_kill", "cleanup", "stopped job-1"]


def test_a_trigger_is_cancelled_only_when_its_task_is():
    room = running(Job, trigger=StopsWhenCancelled).after(hours=1)
    assert heard == []
    cancel(room)
    room.after(minutes=1)
    assert heard == ["cancelled", "stopped job-1"]


def test_a_job_that_has_ended_is_not_stopped():
    room = running(Job, trigger=lambda: TimeDeltaTrigger(timedelta(hours=1))).after(hours=2)
    cancel(room)
    room.after(minutes=1)
    assert heard == []


@pytest.mark.parametrize(
    ("trigger", "result"),
    [
        (lambda: Counting(max_attempts=6, delay=600), "out of attempts"),
        (lambda: Timing(timeout=3600), "out of time"),
    ],
)
def test_a_triggers_own_limit_holds_across_slices(trigger, result):
    room = running(Job, trigger=trigger).after(hours=3)
    assert room.returned() == result
    assert timedelta(minutes=50) <= room.task().end_date - NOON <= timedelta(minutes=70)


def construct(self, *, deferrable=True, max_attempts=3, **kwargs):
    Job.__init__(self, trigger=lambda: Counting(max_attempts=max_attempts, delay=600), **kwargs)


construct.__module__ = "airflow.providers.acme.operators"


@pytest.mark.parametrize(
    ("given", "state"),
    [({}, "deferred"), ({"max_attempts": 3}, "success"), ({"deferrable": True}, "success")],
)
def test_deferring_by_default_brings_no_limit_that_nobody_gave(given, state):
    operator = type("AcmeOperator", (Job,), {"__init__": construct})
    assert running(operator, **given).after(hours=1).task().state == state


def test_a_trigger_goes_on_from_what_it_serializes():
    assert running(Job, trigger=lambda: Following(line=0)).after(hours=3).returned() == "read"
    assert heard == list(range(6))


def test_each_line_of_a_jobs_logs_is_copied_once():
    assert running(Job, trigger=Forwarding).after(hours=3).returned() == "read"
    assert heard == [f"{log} {line}" for line in range(4) for log in ("output", "error")]


def test_a_slice_does_not_end_in_the_middle_of_a_request():
    assert run_slice(Posting(), 0.05, most=1).events == [TriggerEvent("answered")]
    assert heard == ["sent"]


@pytest.mark.parametrize(
    ("trigger", "timeout", "moment"),
    [
        (Endless, timedelta(hours=1), "2026-01-02T13:00:00Z"),
        (Endless, None, "2026-01-09T12:00:00Z"),
        (lambda: TimeDeltaTrigger(timedelta(days=9)), None, None),
    ],
)
def test_the_api_tells_when_a_wait_gives_up(trigger, timeout, moment):
    room = running(Job, trigger=trigger, timeout=timeout)
    path = f"/dags/d/dagRuns/{room.task().run_id}/taskInstances/t"
    assert Api(room.stack).get(path)["gives_up_at"] == moment


def test_a_link_is_served_while_its_task_waits_and_after():
    room = running(Job, trigger=lambda: Following(line=0))
    api, path = Api(room.stack), f"/dags/d/dagRuns/{room.task().run_id}/taskInstances/t/links"
    links = {"extra_links": {"Job": "https://jobs.example.com/t?try=1"}, "total_entries": 1}

    assert api.get(path) == api.get(path.replace("/links", "/-1/links")) == links
    room.after(hours=3)
    assert api.get(path) == links
    assert api.get("/dags/d/tasks/t")["extra_links"] == ["Job"]
    assert api.send("GET", path, try_number=2)[0] == 404


def test_a_sensor_that_is_only_for_poking_keeps_its_attributes_out_of_the_table():
    @poke_mode_only
    class Collecting(BaseSensorOperator):
        tokens = ()

        def poke(self, context):
            self.tokens = (*self.tokens, "s3cret")
            return len(self.tokens) == 3

    room = running(Collecting)
    assert "s3cret" not in repr(room.task())
    assert room.after(hours=1).task().state == "success"
    assert room.moments() == [0, 60, 120]

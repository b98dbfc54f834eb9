from datetime import datetime, timedelta

import pytest

pytestmark = pytest.mark.slow

MINUTE = timedelta(minutes=1)


def tick_of(run):
    return datetime.fromisoformat(run["logical_date"])


def test_three_runs_in_a_row_are_each_started_by_their_own_schedule(dev, stack):
    def schedule_for(run):
        prefix = f"every_minute-{tick_of(run):%Y%m%dT%H%M%S}"
        seen = dev.schedules.copy()
        return next((seen[name] for name in seen if name.startswith(prefix)), None)

    def three_in_a_row():
        # A tick that is too near for EventBridge, as the first is, goes straight to a Wait state.
        done = [run for run in stack.runs("every_minute") if run["state"] == "success"]
        triples = zip(done, done[1:], done[2:], strict=False)
        return next((runs for runs in triples if all(map(schedule_for, runs))), None)

    runs = stack.wait_until(three_in_a_row, "three runs in a row with a schedule", timeout=360)

    ticks = [tick_of(run) for run in stack.runs("every_minute")]
    assert ticks == [ticks[0] + number * MINUTE for number in range(len(ticks))]
    listed = stack.client("scheduler").list_schedules(GroupName=stack.outputs["ScheduleGroup"])
    remaining = {schedule["Name"]: schedule["State"] for schedule in listed["Schedules"]}
    assert remaining["sweep"] == "DISABLED"
    started = {execution["name"]: execution["startDate"] for execution in stack.executions()}
    for run in runs:
        tick, schedule = tick_of(run), schedule_for(run)
        assert schedule["ScheduleExpression"] == f"at({tick - MINUTE:%Y-%m-%dT%H:%M:%S})"
        assert schedule["Name"] not in remaining, "A schedule that has fired deletes itself."
        # The firing starts an execution of the same name, whose Wait state takes the last minute.
        assert started[schedule["Name"]] >= tick - MINUTE
        assert run["run_type"] == "scheduled"
        assert tick <= datetime.fromisoformat(run["queued_at"]) < tick + MINUTE

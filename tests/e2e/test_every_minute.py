from datetime import datetime, timedelta

MINUTE = timedelta(minutes=1)


def test_three_runs_in_a_row_are_each_started_by_their_own_schedule(dev, stack):
    def schedule_for(tick):
        prefix = f"every_minute-{tick:%Y%m%dT%H%M%S}"
        return next(
            (found for name, found in dev.schedules.copy().items() if name.startswith(prefix)), None
        )

    def scheduled_runs():
        # The first ticks are too near for EventBridge, and go straight to a Wait state.
        done = [run for run in stack.runs("every_minute") if run["state"] == "success"]
        ticks = [(datetime.fromisoformat(run["logical_date"]), run) for run in done]
        scheduled = [(tick, run) for tick, run in ticks if schedule_for(tick)]
        return len(scheduled) >= 3 and scheduled[:3]

    runs = stack.wait_until(scheduled_runs, "three runs that had a schedule", timeout=360)

    first = runs[0][0]
    assert [tick for tick, _ in runs] == [first, first + MINUTE, first + 2 * MINUTE]
    listed = stack.client("scheduler").list_schedules(GroupName=stack.outputs["ScheduleGroup"])
    remaining = {schedule["Name"]: schedule["State"] for schedule in listed["Schedules"]}
    assert remaining["sweep"] == "DISABLED"
    started = {execution["name"]: execution["startDate"] for execution in stack.executions()}
    for tick, run in runs:
        schedule = schedule_for(tick)
        assert schedule["ScheduleExpression"] == f"at({tick - MINUTE:%Y-%m-%dT%H:%M:%S})"
        assert schedule["Name"] not in remaining, "A schedule that has fired deletes itself."
        # The firing starts an execution of the same name, whose Wait state takes the last minute.
        assert started[schedule["Name"]] >= tick - MINUTE
        assert run["run_type"] == "scheduled"
        assert tick <= datetime.fromisoformat(run["queued_at"]) < tick + MINUTE

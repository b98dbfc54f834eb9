import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from tests.e2e.harness import tidegate

SECOND = timedelta(seconds=1)


@contextmanager
def unpaused(stack, dag_id):
    stack.api.patch(f"/dags/{dag_id}", {"is_paused": False})
    try:
        yield
    finally:
        stack.api.patch(f"/dags/{dag_id}", {"is_paused": True})


def at(run, field):
    return datetime.fromisoformat(run[field])


def test_a_run_starts_on_its_second_and_never_before(stack):
    def started():
        return [run for run in stack.runs("punctual") if run["start_date"]]

    def on_its_second():
        # A busy machine may make one late. A wake-up that is merely within its minute makes all.
        ahead = (run for run in started() if at(run, "run_after") > since)
        return any(at(run, "start_date") < at(run, "run_after") + SECOND for run in ahead)

    with unpaused(stack, "punctual"):
        since = datetime.now(UTC)
        stack.wait_until(on_its_second, "a run that starts within the second of its tick")

    assert all(at(run, "start_date") >= at(run, "run_after") for run in started())


def test_a_custom_timetable_ticks_and_is_backfilled_through_a_worker(dev, stack):
    def intervals(run_type):
        runs = [run for run in stack.runs("own_timetable") if run["run_type"] == run_type]
        return [stack.returned(run, "interval") for run in runs if run["state"] == "success"]

    with unpaused(stack, "own_timetable"):
        done = tidegate(
            *("backfill", "own_timetable", "--wait", "--json"),
            *("--from", "2026-01-01 00:00:00", "--to", "2026-01-01 00:00:06"),
            cwd=dev.project,
        )
        stack.wait_until(lambda: len(intervals("scheduled")) >= 2, "two ticks")

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["succeeded"] == 3
    first = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
    assert intervals("backfill") == [[first + n, first + n + 3] for n in (0, 3, 6)]
    live = [run for run in stack.runs("own_timetable") if run["run_type"] == "scheduled"]
    starts = [at(run, "data_interval_start") for run in live]
    assert starts == [starts[0] + 3 * n * SECOND for n in range(len(starts))]
    assert all(start % 3 == 0 and end == start + 3 for start, end in intervals("scheduled"))

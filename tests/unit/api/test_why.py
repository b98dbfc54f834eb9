from datetime import timedelta

from tests.support.world import (
    FAILURE,
    START,
    all_of,
    any_of,
    asset,
    dag,
    every,
    latest,
    task,
    within,
)
from tidegate import limits
from tidegate.control.assets.watchers import WrittenObject, object_written
from tidegate.model import codec
from tidegate.model.manifest import AssetSpec, S3Watcher
from tidegate.model.orders import Outcome, WaitRequest
from tidegate.model.partitions import Partitioning
from tidegate.model.ticks import TimeSchedule
from tidegate.model.topics import signal_topic
from tidegate.partitions import DayWindow, RollupMapper, StartOfDayMapper
from tidegate.partitions.resolve import spec_of

UPLOADS = AssetSpec(ref=asset("raw"), watchers=(S3Watcher(name="in", bucket="lake", key="raw"),))
WAITING = codec.to_plain(
    Outcome(
        state="deferred",
        deferral=WaitRequest(
            until=START + timedelta(days=7), topics=(signal_topic("go"),), waiting_for="a signal"
        ),
    )
)


def why(api, dag_id="d"):
    """The summary, and the messages under each code."""
    answer = api.get(f"/dags/{dag_id}/why")
    said = {}
    for reason in answer["reasons"]:
        said[reason["code"]] = said.get(reason["code"], "") + reason["message"]
    return answer["summary"], said


def test_why_names_the_missing_input_its_producers_state_and_the_blocking_run(serve):
    consumer = dag("d", on=all_of("a", "b"), max_active_runs=1)
    api = serve(consumer, dag("make_b", task("load", outlets=["b"])), assets=["a"])
    api.stack.script.update(work=WAITING, load=FAILURE)
    api.stack.trigger("d", run_id="slow")
    api.stack.trigger("d", run_id="next")
    api.stack.trigger("make_b", run_id="broken")
    api.stack.emit("a")

    summary, said = why(api)
    assert summary == "d waits for b, is blocked by run slow and has a queued run."
    assert said["missing_input"] == (
        "b has no new event. Its producer make_b (task load) last ran as broken, "
        "which failed at 2026-03-02 00:00:30 UTC."
    )
    assert "Task work waits for a signal." in said["running"]
    assert said["queued_run"] == "Run next is queued until an active run ends."
    condition = api.get("/dags/d/why")["condition"]
    assert [(part["name"], part["met"]) for part in condition["parts"]] == [
        ("a", True),
        ("b", False),
    ]

    [waiting] = api.get("/dags/d/dagRuns/slow/taskInstances")["task_instances"]
    shown = (waiting["state"], waiting["waiting_for"], waiting["executor"])
    assert shown == ("deferred", "a signal", "lambda")


def test_each_missing_input_says_where_it_comes_from_unless_an_alternative_is_met(serve):
    condition = all_of(any_of("a", "b"), any_of("raw", "c"), latest("rates"))
    api = serve(dag("d", on=condition), assets=["a", "b", "c", "rates", UPLOADS])
    api.stack.emit("a")
    summary, said = why(api)
    assert summary == "d waits for (raw or c) and rates."
    assert "an upload to s3://lake/raw" in said["missing_input"]
    assert "rates has never had an event. No task produces it" in said["missing_input"]
    assert "b has" not in said["missing_input"]


def test_a_timed_dag_names_its_next_tick_then_the_held_one_then_the_pause(serve):
    api = serve(dag("d", time=every("@hourly"), on="a", gates=True), assets=["a"])
    api.stack.emit("a")
    api.stack.pass_time(minutes=70)
    assert "2026-03-02 02:00:00 UTC" in why(api)[1]["next_tick"]
    api.stack.pass_time(hours=5)
    assert "waits for its assets" in why(api)[1]["tick_held"]

    api.stack.pause("d")
    dropped = api.stack.emit("a")
    summary, said = why(api)
    assert summary.startswith("d is paused")
    assert said["dropped"].startswith(f"Event {dropped} on a")
    api.stack.deploy()
    assert why(api)[0].startswith("d is retired")


def test_expired_and_quarantined_events_are_named(serve):
    checked = AssetSpec(ref=asset("b"), checks_file="dags.py")
    api = serve(dag("d", on=all_of(within("a", hours=1), "b")), assets=["a", checked])
    api.stack.worker_calls["check"] = lambda order: {"failure": "no rows"}
    old, bad = api.stack.emit("a"), api.stack.emit("b")
    api.stack.pass_time(hours=2)
    said = why(api)[1]
    assert said["expired"].startswith(f"Event {old} on a")
    assert said["quarantined"].startswith(f"Event {bad} on b is quarantined: no rows.")


def test_the_quiet_period_and_the_breaker_say_when_they_end(serve):
    quiet = dag("d", on="a", batch=True, schedule={"quiet_period": timedelta(minutes=2)})
    api = serve(quiet, dag("busy", on="a"), assets=["a"], max_runs_per_hour=1)
    api.stack.emit("a")
    api.stack.emit("a")
    assert "ends at 2026-03-02 00:02:30 UTC" in why(api)[1]["quiet_period"]
    assert "until 2026-03-02 01:00:30 UTC" in why(api, "busy")[1]["breaker"]


def test_an_incomplete_partition_names_its_missing_members(serve):
    rollup = spec_of(RollupMapper(upstream_mapper=StartOfDayMapper(), window=DayWindow()))
    api = serve(
        dag("d", on="a", schedule={"partitioning": Partitioning(default=rollup)}), assets=["a"]
    )
    for hour in set(range(24)) - {7}:
        api.emit("a", partition_key=f"2026-03-01T{hour:02}:00:00")
    api.stack.settle()
    assert why(api)[1]["partition_incomplete"] == (
        "The partition 2026-03-01 is incomplete. "
        "a has 23 of the 24 keys needed, and lacks 2026-03-01T07:00:00."
    )


def test_a_paused_backfill_is_named_by_its_dag_and_by_the_consumer_that_waits_for_it(serve):
    producer = dag("etl", task("load", outlets=["a"]), time=every("@daily"))
    api = serve(producer, dag("d", on="a"))
    api.stack.tasks_take(minutes=1)
    dates = {"from_date": "2026-01-01", "to_date": "2026-01-05"}
    body = {"dag_id": "etl", "downstream": "once", "max_active_runs": 1, **dates}
    id = api.ok("POST", "/backfills", body)["id"]
    api.stack.pass_time(seconds=90)
    api.ok("PUT", f"/backfills/{id}/pause")
    assert "held after 2 of 5 slots" in why(api, "etl")[1]["backfill_held"]
    assert f"backfill {id} of etl" in why(api)[1]["backfill_events_held"]


def test_a_timetable_that_fails_is_named(serve):
    api = serve()
    api.stack.worker_calls["timetable"] = lambda order: {"error": "KeyError: 'region'"}
    api.stack.deploy(dag("d", time=TimeSchedule(timetable="custom", summary="Mine")))
    assert "KeyError: 'region'" in why(api)[1]["timetable_error"]


def test_a_run_is_traced_back_to_the_upload_and_the_caller(serve):
    clean = dag("clean", task("tidy", outlets=["tidy"]), on="raw")
    api = serve(clean, dag("d", on=all_of("tidy", "rates")), assets=[UPLOADS, "rates"])
    api.emit("rates")
    object_written(
        api.services, WrittenObject(bucket="lake", key="raw/1.csv", etag="e", sequencer="1")
    )
    api.stack.settle()
    [run] = api.stack.runs("d")

    answer = api.get(f"/dags/d/dagRuns/{run.run_id}/why")
    assert answer["summary"].endswith(
        "goes back to the upload of s3://lake/raw/1.csv (watcher in) and "
        "a call to the API by arn:aws:iam::123456789012:role/analyst."
    )
    [through] = answer["cause"]["causes"][0]["causes"]
    assert (through["dag_id"], through["causes"][0]["asset_id"]) == ("clean", asset("raw").id)


def test_the_trace_of_a_loop_stops_and_says_so(serve):
    api = serve(dag("d", task("again", outlets=["a"]), on="a"))
    api.stack.emit("a")
    node, runs = api.get(f"/dags/d/dagRuns/{api.stack.runs('d')[-1].run_id}/why")["cause"], 0
    while node["causes"]:
        runs += node["kind"] == "run"
        [node] = node["causes"]
    assert (runs, node["omitted"]) == (limits.WHY_RUNS, 1)


def test_why_says_that_a_producer_was_cancelled(serve):
    api = serve(dag("d", on=all_of("b")), dag("make_b", task("work", outlets=["b"])))
    api.stack.script.update(work=WAITING)
    api.stack.trigger("make_b", run_id="r")
    api.ok("POST", "/dags/make_b/dagRuns/r/cancel")

    assert "last ran as r, which was cancelled at" in why(api)[1]["missing_input"]

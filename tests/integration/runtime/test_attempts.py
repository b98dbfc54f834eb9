import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.bench import NOON, Bench
from tests.support.projects import load
from tidegate.model import codec
from tidegate.model.events import Source
from tidegate.model.manifest import asset_id
from tidegate.model.orders import OutletEvent, TimetableOrder, TimetableReply
from tidegate.model.release import Release, zip_files
from tidegate.model.ticks import Due, Manual, Watermark

DAGS = """
import logging, os, sys
from airflow.sdk import *
from airflow.sdk.exceptions import *

orders = Asset("orders", "s3://b/orders/")

@dag
def values(factor=2):
    @task
    def first(ti) -> dict:
        ti.xcom_push("note", (1, 2))
        return {"small": 3, "large": "x" * 5000}
    @task
    def plain():
        return {"key": 4}
    @task
    def last(nested, factor, ti):
        note = ti.xcom_pull("first", key="note")
        return [nested["a"][0] * factor, len(nested["b"]), nested["c"], note == (1, 2)]
    result = first()
    last({"a": [result["small"]], "b": result["large"], "c": plain()["key"]}, factor)
values()

def single(function=None, **arguments):
    if function is None:
        return lambda function: single(function, **arguments)
    with DAG(function.__name__):
        task(function, **arguments)()

@single
def dates(ds, ts_nodash, **context):
    assert get_current_context()["run_id"] == context["dag_run"].run_id
    return [ds, ts_nodash, context["logical_date"] and context["logical_date"].add(days=1).day]

@single
def events(triggering_asset_events):
    found = triggering_asset_events[orders]
    assert found == triggering_asset_events["orders"] == triggering_asset_events["s3://b/orders/"]
    assert triggering_asset_events[Asset("other")] == []
    return [[e.extra["n"], e.source_dag_run and e.source_dag_run.logical_date.day] for e in found]

@single(outlets=[orders])
def publishes(outlet_events, conf):
    outlet_events[orders].extra = {"text": "x" * conf["size"]}

@single
def talks():
    print("printed")
    logging.getLogger("mine").info("logged")
    raise ValueError("two\\nlines")

@single
def skips(): raise AirflowSkipException("nothing to do")
@single
def gives_up(): raise AirflowFailException("bad input")
@single
def exits(): sys.exit(3)
@single
def unstorable(): return {"a": object()}
@single
def exits_well(): sys.exit(0)
@single
def lazy(): return (row for row in [1, 2])
@single
def by_year() -> dict[int, int]: return {2026: 1}

from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
class LastWeek(Timetable):
    def infer_manual_data_interval(self, *, run_after):
        return DataInterval(run_after.subtract(days=7), run_after)
    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        if "TIDEGATE_DAG_FILE" in os.environ:  # Only in the worker, or it would not load.
            raise ValueError("no calendar")
DAG("custom", schedule=LastWeek())

@asset(schedule=None)
def summary(self, orders, context):
    return [self.name, orders.uri, context["run_id"]]
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    result = load(tmp_path_factory.mktemp("project"), {"all.py": DAGS})
    assert result.errors == ()
    return result.release


@pytest.fixture
def bench(release):
    return Bench(release)


def returned(outcome):
    assert (outcome.state, outcome.error) == ("success", None)
    return json.loads(outcome.xcoms["return_value"].text)


def test_values_pass_between_tasks_and_conf_overrides_a_dag_argument(bench):
    assert returned(bench.run_dag("values")) == [6, 5000, 4, True]
    assert returned(bench.run_dag("values", conf={"factor": 10}))[0] == 30


def test_only_a_large_value_goes_to_the_bucket(bench):
    bench.start("values")
    xcoms = bench.attempt("first").xcoms
    assert (xcoms["small"].text, xcoms["large"].text) == ("3", None)


def test_date_keys_are_none_without_a_logical_date(bench):
    assert returned(bench.run_dag("dates")) == [None, None, None]
    dated = bench.run_dag("dates", logical_date=NOON)
    assert returned(dated) == ["2026-01-02", "20260102T120000", 3]


def test_triggering_events_come_oldest_first_with_their_source_run(bench):
    producer = bench.start("publishes", logical_date=NOON)
    source = Source(dag_id="publishes", run_id=producer.run_id, task_id="publishes", map_index=-1)
    events = [("orders", {"extra": {"n": 1}, "source": source}), ("orders", {"extra": {"n": 2}})]
    assert returned(bench.run_dag("events", events)) == [[1, 2], [2, None]]


def test_an_outlet_carries_its_extra_up_to_the_limit(bench):
    outcome = bench.run_dag("publishes", conf={"size": 65_500})
    event = OutletEvent(asset_id=asset_id("s3://b/orders"), extra={"text": "x" * 65_500})
    assert (list(bench.reply), outcome.events) == (["stored"], (event,))
    too_large = bench.run_dag("publishes", conf={"size": 70_000})
    assert (too_large.state, too_large.events) == ("failed", ())
    assert "The limit is 65,536" in too_large.error


def test_an_asset_function_gets_itself_and_the_assets_it_names(bench):
    assert returned(bench.run_dag("summary")) == ["summary", "s3://b/orders", "run1"]


@pytest.mark.parametrize(
    ("dag_id", "state", "retry", "error"),
    [
        ("skips", "skipped", True, ""),
        ("gives_up", "failed", False, "bad input"),
        ("exits", "failed", True, "sys.exit(3)"),
        ("exits_well", "failed", True, "sys.exit(0)"),
        ("lazy", "failed", True, "Return a list"),
        ("by_year", "failed", True, "multiple_outputs=False"),
        ("talks", "failed", True, "ValueError: two lines"),
        ("unstorable", "failed", True, "type object cannot be stored"),
    ],
)
def test_every_ending_is_an_outcome(bench, dag_id, state, retry, error):
    outcome = bench.run_dag(dag_id)
    assert (outcome.state, outcome.retry) == (state, retry)
    assert error in (outcome.error or "")


def test_the_log_has_prints_logging_and_only_the_users_frames(bench):
    bench.run_dag("talks")
    assert "\nprinted\n" in bench.log
    assert "INFO - logged" in bench.log
    assert bench.log.count('File "') == bench.log.count("all.py") == 1


def test_a_custom_timetable_answers_or_says_why_not(bench, release):
    def ask(question):
        order = TimetableOrder(
            dag_id="custom",
            code=release.manifest.code,
            file="all.py",
            schedule=release.manifest.dags["custom"].time,
            question=question,
        )
        return codec.from_plain(TimetableReply, bench.worker.handle(codec.to_plain(order)))

    assert ask(Manual(logical_date=NOON)).answer.ticks[0].interval_start.day == 26
    due = Due(watermark=Watermark(active_since=NOON), now=NOON, limit=1)
    assert "no calendar" in ask(due).error


def with_helper(release, helper):
    source = """
from airflow.sdk import DAG, task
import shared.early
@task
def dates():
    import late
    return [shared.early.VERSION, late.VERSION, __file__]
with DAG("dates"):
    dates()
"""
    files = {"all.py": source, "shared/early.py": helper, "late.py": helper}
    code = zip_files({name: text.encode() for name, text in files.items()})
    manifest = replace(release.manifest, code=codec.digest(code))
    return Release.of(manifest, [release.graph("dates")], code)


def test_versions_never_share_modules_and_old_ones_are_removed(bench, release):
    files = []
    for version in (1, 2, 1, 3, 4, 5):
        bench.deploy(with_helper(release, f"VERSION = {version}"))
        early, late, file = returned(bench.run_dag("dates"))
        assert early == late == version
        files.append(Path(file))
    assert files[0] == files[2]
    assert [file.exists() for file in files] == [False, False, False, True, True, True]
    assert not {"shared", "late", "all"} & sys.modules.keys()


def test_a_file_that_fails_to_import_in_the_worker_fails_the_try(bench, release):
    bench.deploy(with_helper(release, "import not_in_the_bundle"))
    assert "not_in_the_bundle" in bench.run_dag("dates").error
    assert "importlib" not in bench.log

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tidegate.loading import LoadResult, Problem
from tidegate.model.runs import Run
from tidegate_cli.local.narration import RunStory
from tidegate_cli.project.loading import show_problems

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)
QUEUED = Run(
    dag_id="etl", run_id="r", run_type="manual", run_after=NOON, queued_at=NOON, graph="", code=""
)
RUNNING = replace(QUEUED, state="running", start_date=NOON)
FAILED = replace(RUNNING, state="failed", end_date=NOON + timedelta(seconds=2), error="Too slow.")


def told(since, *writes):
    lines = filter(None, map(RunStory(since).line_for, writes))
    return [text.partition(" ")[2] for text, _ in lines]


def test_a_run_gets_a_line_for_each_start_and_end_however_often_it_is_written():
    assert told(NOON, QUEUED, RUNNING, RUNNING, FAILED, FAILED, RUNNING) == [
        "etl started: r",
        "etl failed: r (2.0 s) Too slow.",
        "etl started: r",
    ]


def test_a_cancelled_run_is_not_said_to_have_failed():
    cancelled = replace(FAILED, stopped="cancelled", error="It was cancelled.")

    assert told(NOON, cancelled) == ["etl was cancelled: r (2.0 s)"]


def test_what_happened_earlier_is_not_told():
    assert told(NOON + timedelta(minutes=1), RUNNING, FAILED) == []


def test_a_warning_is_not_repeated_when_an_edit_moves_it():
    loaded = LoadResult(warnings=(Problem("a.py", 9, "old"), Problem("a.py", 12, "new")))
    shown = []

    show_problems(loaded, lambda text, _: shown.append(text), [Problem("a.py", 3, "old")])

    assert shown == ["warning: a.py:12: new"]

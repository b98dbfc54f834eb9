import pytest

from tests.support.projects import load, one_task_dag
from tidegate.control.jobs.registration import register

pytestmark = pytest.mark.usefixtures("dev")

THREE_DAYS = "--from 2026-03-01 --to 2026-03-03"


def test_a_dry_run_shows_the_runs_and_the_dags_downstream_and_starts_nothing(tidegate):
    done = tidegate(f"backfill create daily {THREE_DAYS} --dry-run")

    assert done.rows[0] == "daily gets 3 runs."
    # The last tick is at 09:00 on the day that --to names, in the DAG's zone.
    assert [row[:16] for row in done.rows[2:5]] == [f"2026-03-0{day} 09:00" for day in "123"]
    assert done.rows[-1] == "report 3"
    assert tidegate("backfill --json").json == {"backfills": []}


def test_create_may_be_left_out_and_wait_follows_to_the_end(tidegate):
    done = tidegate(f"backfill daily {THREE_DAYS} --downstream once --wait --conf", '{"a": 1}')

    assert done.code == 0
    assert done.rows[-1].endswith("is complete: 3 of 3 done.")
    assert [run["conf"] for run in tidegate("runs list daily --json").json["dag_runs"]] == [
        {"a": 1}
    ] * 3
    assert len(tidegate("runs list report --json").json["dag_runs"]) == 1
    again = tidegate(f"backfill {THREE_DAYS} daily --dry-run")
    assert again.rows == ["daily gets 0 runs, and leaves 3 existing runs alone."]
    assert "--reprocess" in again.error


def test_a_step_keeps_to_the_dags_ticks_and_a_changed_schedule_is_warned_of(
    tidegate, dev, tmp_path
):
    def preview_with_start_at(hour):
        step = f"schedule=timedelta(days=1), start_date=datetime(2026, 3, 1, {hour}), catchup=True"
        source = "from datetime import datetime, timedelta\n" + one_task_dag("step", step)
        register(dev.stack.services, load(tmp_path / str(hour), {"d.py": source}).release)
        dev.stack.settle()
        return tidegate("backfill step --from 2026-02-27 --to 2026-03-03 --dry-run")

    same, changed = preview_with_start_at(6), preview_with_start_at(7)

    assert same.rows[0] == "step gets 2 runs, and leaves 3 existing runs alone."
    assert "other times" not in same.err
    assert "at other times than these, such as 2026-03-01 06:00" in " ".join(changed.err.split())


def test_a_failed_run_fails_the_wait_and_can_be_reprocessed(tidegate):
    command = "backfill flaky --from 2026-03-01 --to 2026-03-01 --wait"

    failed = tidegate(command)

    assert (failed.code, failed.rows[-1].endswith("1 of 1 done, 1 failed.")) == (1, True)
    assert tidegate(f"{command} --reprocess failed --json").json["succeeded"] == 1


def test_a_backfill_is_paused_resumed_and_cancelled_and_a_second_is_refused(tidegate, dev):
    dev.frozen = True
    number = tidegate(f"backfill daily {THREE_DAYS} --backwards --json").json["id"]

    second = tidegate(f"backfill daily {THREE_DAYS}")

    assert (second.code, f"unfinished backfill, {number}" in second.error) == (1, True)
    assert "is paused: 0 of 3 done" in tidegate("backfill pause", number).out
    assert f"{number} daily paused 2026-03-01 00:00 to" in tidegate("backfill").rows[1]
    assert "is running" in tidegate("backfill unpause", number).out
    tidegate("dags pause daily")
    assert "State waiting for its paused DAG" in tidegate("backfill show", number).rows
    tidegate("dags unpause daily")
    assert "is cancelled" in tidegate("backfill cancel", number).out
    assert {"State cancelled", "Order backwards"} <= set(tidegate("backfill show", number).rows)
    assert tidegate("backfill show --wait", number).code == 1


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (
            "daily --from 2026-03-03 --to 2026-03-01",
            1,
            "--from 2026-03-03 is after --to 2026-03-01",
        ),
        ("daily --from 2027-03-01 --to 2027-03-03", 1, "future"),
        ("daily --from 01/03/2026 --to today", 2, "put the year first"),
        (f"dialy {THREE_DAYS}", 1, "Did you mean 'daily'?"),
        (f"report {THREE_DAYS}", 1, "no repeating time schedule"),
        (f"daily {THREE_DAYS} --conf [1]", 2, "must be a JSON object"),
        ("daily", 2, "Missing option '--from'"),
        ("cancle 1", 2, "'cancel'"),
    ],
)
def test_a_mistake_names_its_cause_and_changes_nothing(tidegate, words, code, cause):
    done = tidegate(f"backfill {words}")

    assert cause in done.error
    assert done.code == code
    assert tidegate("backfill list --json").json == {"backfills": []}

import pytest

from tests.e2e.harness import EXAMPLE, tidegate

REPORT = [["Americas", "920.00"], ["Asia", "725.00"], ["Europe", "1506.00"]]


def test_a_bad_file_triggers_nothing_and_a_good_one_ends_in_the_report(stack):
    stack.put("sales", "incoming/bad.csv", (EXAMPLE / "data/bad_sales.csv").read_bytes())

    [failed] = stack.wait_for_runs("clean_sales", 1, "failed")
    tasks = stack.tasks(failed)
    assert (tasks["validate"]["state"], tasks["store"]["state"]) == ("failed", "upstream_failed")
    log = stack.of_run(failed, "taskInstances", "validate", "logs", 1)
    assert "line 3: the amount 'twelve' is not a number" in str(log["content"])
    assert stack.events("clean_sales") == []

    stack.put("sales", "incoming/good.csv", (EXAMPLE / "data/sales.csv").read_bytes())
    stack.trigger("exchange_rates")

    [run] = stack.wait_for_runs("sales_report", 1)
    producers = {event["source_dag_id"] for event in stack.consumed(run)}
    assert producers == {"clean_sales", "exchange_rates"}
    report = stack.s3.get_object(Bucket=stack.buckets["sales"], Key="reports/sales_by_region.csv")
    assert [line.split(",") for line in report["Body"].read().decode().split()[1:]] == REPORT


@pytest.mark.slow
def test_the_demo_shows_the_runs_prints_the_report_and_ends_with_a_backfill(tmp_path):
    done = tidegate("demo", cwd=tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr
    for task_id in ("validate", "store", "publish", "write_report"):
        assert f"{task_id}: success" in done.stdout
    lines = [line.split() for line in done.stdout.splitlines()]
    assert all(row in lines for row in REPORT)
    backfilled = [line for line in lines if line[:1] == ["exchange_rates"] and "success" in line]
    assert [line[3] for line in backfilled] == ["2026-01-05", "2026-01-06", "2026-01-07"]

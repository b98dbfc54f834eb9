import pytest

from tests.support.projects import IMPORTS, load
from tidegate.control.jobs.registration import register

pytestmark = pytest.mark.usefixtures("dev")


def states(tidegate, dag_id):
    run = tidegate("runs show --json", dag_id).json
    return run["state"], {t["task_id"]: t["state"] for t in run["task_instances"]}


def test_a_bare_group_lists_and_says_which_stack_it_asked(tidegate):
    done = tidegate("dags")

    assert done.rows[1] == "daily active 0 9 * * * 2026-03-11 00:00 core"
    assert done.err.startswith("Using local mode at http://127.0.0.1:")
    assert tidegate("assets").rows[1] == "sales s3://lake/sales daily report"
    assert tidegate("runs").error == "There are no such runs."
    assert "Assets sales" in tidegate("dags show report").rows


def test_next_shows_local_time_utc_and_the_interval(tidegate):
    done = tidegate("next daily -n 2")

    assert done.rows[2].startswith("Thu 2026-03-12 09:00 KST 2026-03-12 00:00")
    assert done.rows[2].endswith("2026-03-11 09:00 to 2026-03-12 09:00")
    assert "no time schedule" in tidegate("next report").error


def test_a_trigger_gets_the_last_complete_interval_unless_it_is_given_a_date(tidegate, dev):
    dev.stack.clock.sleep(3 * 24 * 3600)
    dev.frozen = True

    assert "for 2026-03-12 09:00 to 2026-03-13 09:00" in tidegate("dags trigger daily").out
    dated = tidegate("dags trigger daily --run-id a --json --logical-date", "2026-03-12 18:00")
    assert dated.json["logical_date"] == "2026-03-12T09:00:00Z"
    undated = tidegate("dags trigger daily --run-id b --no-date --json --conf -", stdin=b'{"a":1}')
    assert (undated.json["logical_date"], undated.json["conf"]) == (None, {"a": 1})


def test_a_failed_run_leads_to_its_log_and_is_cleared(tidegate):
    failed = tidegate("dags trigger flaky --run-id first --wait")

    assert (failed.code, failed.error) == (1, "`tidegate logs flaky first` shows the log.")
    assert "OSError: no route" in failed.out
    assert "[red]try 1" in tidegate("logs flaky").out
    assert "has started" in tidegate("logs flaky latest after --follow").error
    preview = tidegate("runs clear flaky first --only-failed --dry-run")
    assert preview.out == "Would clear fetch, after in first.\n"

    assert tidegate("runs clear flaky latest --task fetch --downstream --wait").code == 0

    assert "[red]try 2" in tidegate("logs flaky first fetch --follow").out
    assert "no route" in str(tidegate("logs flaky first fetch --try 1 --json").json["lines"])
    assert "has already ended" in tidegate("runs cancel flaky first").error


def test_tasks_and_runs_are_marked(tidegate):
    tidegate("dags trigger flaky")

    assert tidegate("runs mark flaky latest success --task fetch --downstream").code == 0
    assert states(tidegate, "flaky")[1] == dict.fromkeys(("before", "fetch", "after"), "success")
    assert tidegate("runs mark flaky latest failed --json").json["state"] == "failed"


def test_one_mapped_instance_is_cleared_or_marked(tidegate, dev, tmp_path):
    source = IMPORTS + "with DAG('each'): task(lambda n: n, task_id='t').expand(n=[0, 1, 2])"
    register(dev.stack.services, load(tmp_path, {"each.py": source}).release)
    tidegate("dags trigger each --run-id r")

    assert tidegate("runs clear each r -t t --map-index 0").out == "Cleared t[0] in r.\n"
    marked = tidegate("runs mark each r failed -t t --map-index 1")
    assert marked.out == "Marked t[1] in r as failed.\n"
    assert tidegate("runs clear each r -t t --map-index 3").code == 1
    assert "add --task" in tidegate("runs clear each r --map-index 0").error
    found = tidegate("runs show each r --json").json["task_instances"]
    assert [(t["state"], t["try_number"]) for t in found] == [
        ("success", 2),
        ("failed", 1),
        ("success", 1),
    ]


def test_a_paused_dags_run_stays_queued_and_can_be_cancelled(tidegate):
    assert tidegate("dags pause daily").out == "daily is paused.\n"

    assert "tidegate dags unpause daily" in tidegate("dags trigger daily").error
    assert "wait with --follow" in tidegate("logs daily").error
    assert tidegate("runs cancel daily latest").code == 0
    assert tidegate("dags unpause daily").out == "daily is active.\n"
    assert states(tidegate, "daily")[0] == "failed"
    assert "State cancelled" in tidegate("runs show daily").rows
    assert "cancelled" in tidegate("runs list daily --limit 1").out.split()


def test_an_event_is_emitted_once_and_shows_its_deliveries(tidegate, tmp_path):
    (tmp_path / "extra.json").write_bytes('\ufeff{"city": "Zürich"}\r\n'.encode())
    event = tidegate("events emit sales --extra @extra.json --dedup-key k --json").json

    assert tidegate("events emit s3://lake/sales/ --dedup-key k --json").json["id"] == event["id"]
    shown = tidegate("events show", event["id"])
    assert "Zürich" in shown.out
    assert shown.rows[-1].startswith("report consumed asset_triggered__")
    listed = f"{event['id']} sales 2026-03-10 12:00 the API valid report"
    assert tidegate("events").rows[1:] == [listed]
    assert tidegate("assets show sales").rows[-1] == listed
    assert tidegate("runs show report").rows[-1].startswith(f"{event['id']} sales")


@pytest.mark.parametrize(
    ("words", "code", "advice"),
    [
        ("dags show dayly", 1, "Did you mean 'daily'?"),
        ("runs show dayly first", 1, "Did you mean 'daily'?"),
        ("runs show daily first", 1, "`tidegate runs list daily`"),
        ("logs daily", 1, "`tidegate dags trigger daily`"),
        ("events emit sails", 1, "Did you mean 'sales'?"),
        ("dags trigger daily --conf {a}", 2, "--conf is not JSON"),
        ("dags trigger daily --conf @nowhere", 2, "nowhere cannot be read"),
        ("runs clear daily latest --downstream", 2, "add --task"),
        ("dags --stack=", 1, "--stack is empty"),
    ],
)
def test_a_mistake_gets_a_sentence_and_a_suggestion(tidegate, words, code, advice):
    done = tidegate(words)

    assert advice in done.error
    assert (done.code, done.out) == (code, "")


def test_the_shell_completes_dag_ids(tidegate, monkeypatch):
    monkeypatch.setenv("_TIDEGATE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "tidegate dags trigger re")
    monkeypatch.setenv("COMP_CWORD", "3")

    assert tidegate("").rows == ["report"]

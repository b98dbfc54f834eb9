import json
from base64 import b64decode
from datetime import timedelta
from urllib.parse import quote

from tidegate import limits
from tidegate.model import codec

TASKS = "/dags/etl/dagRuns/r/taskInstances"
FAILURE = {"state": "failed", "error": "No rows."}


def states(api, path=TASKS, **query):
    return [(one["task_id"], one["state"]) for one in api.get(path, **query)["task_instances"]]


def run(api):
    api.trigger(dag_run_id="r")
    api.stack.settle()


def test_tasks_that_never_ran_have_the_state_that_their_run_gives_them(api):
    api.outcomes = {("extract", 1): FAILURE, ("extract", 2): FAILURE}
    api.trigger(dag_run_id="r")
    assert states(api) == [("extract", None), ("load", None)]
    api.stack.settle()
    assert states(api) == [("extract", "up_for_retry"), ("load", None)]
    assert states(api, state="none") == [("load", None)]
    api.stack.run_until(api.clock.now() + timedelta(hours=1))
    assert states(api) == [("extract", "failed"), ("load", "upstream_failed")]
    assert states(api, "/dags/~/dagRuns/~/taskInstances", task_id="extract") == [
        ("extract", "failed")
    ]


def test_each_try_keeps_its_state_and_error(api):
    api.outcomes = {("extract", 1): FAILURE}
    run(api)
    api.stack.run_until(api.clock.now() + timedelta(hours=1))
    tries = api.get(f"{TASKS}/extract/tries")["task_instances"]
    assert [(one["try_number"], one["state"], one["error"]) for one in tries] == [
        (1, "failed", "No rows."),
        (2, "success", None),
    ]
    assert api.get(f"{TASKS}/extract/tries/1") == api.get(f"{TASKS}/extract/-1/tries/1") == tries[0]
    assert api.get(f"{TASKS}/extract") == api.get(f"{TASKS}/extract/-1") == tries[1]


def test_a_missing_task_index_try_or_xcom_is_a_404(api):
    run(api)
    for path in (
        "x",
        "load/0",
        "load/listMapped",
        "load/tries/2",
        "load/logs/2",
        "load/xcomEntries/x",
    ):
        assert api.send("GET", f"{TASKS}/{path}")[0] == 404, path


def test_a_long_log_comes_in_pages_with_every_line_once(api):
    run(api)
    lines = [f"{number} {'é' * 500}" for number in range(2_000)]
    for name, some in (("1.log", lines[:900]), ("2.log", lines[900:])):
        api.services.blobs.put(f"logs/etl/r/extract/-1/1/{name}", "\n".join(some).encode())
    pages = [api.get(f"{TASKS}/extract/logs/1")]
    while token := pages[-1]["continuation_token"]:
        pages.append(api.get(f"{TASKS}/extract/logs/1", token=token))
    assert len(pages) > 1
    assert [line["event"] for page in pages for line in page["content"]] == lines


def test_xcoms_are_listed_and_read_whatever_their_keys_hold(api):
    odd = "a/b?c#d 100%"
    xcoms = {odd: {"text": '{"rows": 3}'}, "return_value": {"text": "[1, NaN]"}}
    api.outcomes = {("extract", 1): {"state": "success", "xcoms": xcoms}}
    run(api)
    listed = api.get("/dags/~/dagRuns/~/taskInstances/~/xcomEntries")["xcom_entries"]
    assert [entry["key"] for entry in listed] == [odd, "return_value"]
    for spelling in (odd, quote(odd, safe="")):
        assert api.get(f"{TASKS}/extract/xcomEntries/{spelling}")["value"] == {"rows": 3}
    assert api.get(f"{TASKS}/extract/xcomEntries/return_value")["value"] == [1, None]


def test_a_large_xcom_is_read_in_parts(api):
    value = "x" * limits.XCOM_PART_BYTES
    key = f"xcoms/etl/r/extract/-1/1/{codec.digest(b'big')}.json"
    api.services.blobs.put(key, json.dumps(value).encode())
    api.outcomes = {("extract", 1): {"state": "success", "xcoms": {"big": {"key": key}}}}
    run(api)
    path = f"{TASKS}/extract/xcomEntries/big"
    assert "part=0 to part=1" in api.send("GET", path)[1]["detail"]
    parts = [b64decode(api.get(path, part=part)["value"]) for part in (0, 1)]
    assert json.loads(b"".join(parts)) == value

from datetime import timedelta

from tests.support.world import FAILURE, SUCCESS, all_of, asset, dag, every, latest, task
from tidegate.model.conditions import OnAsset
from tidegate.model.lengths import Fixed
from tidegate.model.manifest import AliasSpec, AssetSpec, TaskRef, alias_id


def test_the_overview_shows_what_is_failing_late_waiting_and_due(serve):
    api = serve(
        dag("broken", task("fail")),
        dag("slow", task("retry", retries=1, retry_delay=timedelta(days=1)), max_active_runs=1),
        dag("daily", time=every("@daily")),
        dag("hourly", time=every("@hourly")),
        assets=[
            AssetSpec(ref=asset("stale"), freshness=timedelta(minutes=5)),
            AssetSpec(ref=asset("checked"), checks_file="dags.py", freshness=timedelta(days=1)),
        ],
    )
    api.stack.script.update(fail=FAILURE, retry=FAILURE)
    api.stack.worker_calls["check"] = lambda order: {"failure": "no rows"}
    for dag_id, run_id in [("broken", "old"), ("broken", "new"), ("slow", "a"), ("slow", "b")]:
        api.stack.trigger(dag_id, run_id=run_id)
        api.stack.pass_time(minutes=2)
    held = api.stack.emit("checked")

    overview = api.get("/ui/overview")

    def shown(section, field):
        return [one[field] for one in overview[section]]

    assert shown("failed_runs", "dag_run_id") == ["new", "old"]
    assert shown("failing_dags", "dag_id") == ["broken"]
    assert (shown("running_runs", "dag_run_id"), shown("queued_runs", "dag_run_id")) == (
        ["a"],
        ["b"],
    )
    assert shown("waiting_tasks", "state") == ["up_for_retry"]
    assert shown("late_assets", "name") == ["stale"]
    assert shown("quarantined_events", "id") == [held]
    assert shown("next_ticks", "dag_id") == ["hourly", "daily"]
    assert overview["counts"]["active_runs"] == 1
    execution = overview["running_runs"][0]["execution"]
    assert api.services.executions.is_running(execution["name"])
    assert execution["console_url"].endswith(f"/executions/details/{execution['arn']}")


def test_the_lineage_joins_dags_assets_and_aliases(serve):
    api = serve(
        dag("etl", task("load", outlets=["sales"])),
        dag("report", on=all_of("sales", latest("rates"), OnAsset(alias_id("files")))),
        assets=["rates"],
        aliases=(AliasSpec(name="files", producers=(TaskRef(dag_id="etl", task_id="load"),)),),
    )
    api.stack.trigger("etl")
    api.stack.emit("one.csv", aliases=("files",))
    graph = api.get("/ui/lineage")
    names = {
        one["node"]: one.get("name") or one["dag_id"] for one in graph["dags"] + graph["assets"]
    }
    assert {(names[e["source"]], e["kind"], names[e["target"]]) for e in graph["edges"]} == {
        ("etl", "produces", "sales"),
        ("etl", "produces", "files"),
        ("one.csv", "alias", "files"),
        ("sales", "triggers", "report"),
        ("files", "triggers", "report"),
        ("rates", "latest", "report"),
    }
    assert [one["last_run"] and one["last_run"]["state"] for one in graph["dags"]] == [
        "success",
        None,
    ]
    assert {one["name"] for one in graph["assets"] if one["last_event_at"]} == {"sales", "one.csv"}


def test_the_grid_pages_back_through_runs_whose_tasks_have_changed(serve):
    api = serve(dag("d", task("old")))
    api.stack.trigger("d", run_id="first")
    api.stack.deploy(dag("d", task("copy", expansion=Fixed(3)), task("end", "copy")))
    api.stack.script["copy"] = lambda order: FAILURE if order.map_index == 1 else SUCCESS
    api.stack.trigger("d", run_id="second")

    grid = api.get("/ui/dags/d/grid")
    assert [one["task_id"] for one in grid["tasks"]] == ["copy", "end", "old"]
    assert [(run["task_states"], run["mapped"]) for run in grid["runs"]] == [
        (["failed", "upstream_failed", None], {"copy": {"success": 2, "failed": 1}}),
        ([None, None, "success"], {}),
    ]
    pages = api.pages("/ui/dags/d/grid", limit=1)
    assert [[run["dag_run_id"] for run in page["runs"]] for page in pages] == [
        ["second"],
        ["first"],
    ]
    assert api.send("GET", "/ui/dags/nope/grid")[0] == 404


def test_the_grid_tells_what_was_cancelled_from_what_had_failed(serve):
    waits = {"retries": 1, "retry_delay": timedelta(days=1)}
    copy = task("copy", expansion=Fixed(2), **waits)
    api = serve(dag("d", task("broken"), task("waits", **waits), copy, task("end", "waits")))
    api.stack.script.update(broken=FAILURE, waits=FAILURE)
    api.stack.script["copy"] = lambda order: FAILURE if order.map_index else SUCCESS
    api.stack.trigger("d", run_id="r")
    api.stack.pass_time(minutes=1)

    api.ok("POST", "/dags/d/dagRuns/r/cancel")

    grid = api.get("/ui/dags/d/grid")
    [run] = grid["runs"]
    states = dict(zip((one["task_id"] for one in grid["tasks"]), run["task_states"], strict=True))
    assert states == {
        "broken": "failed",
        "waits": "cancelled",
        "copy": "cancelled",
        "end": "skipped",
    }
    assert run["mapped"] == {"copy": {"success": 1, "cancelled": 1}}
    api.stack.pass_time(minutes=1)
    assert api.get("/ui/dags/d/grid") == grid

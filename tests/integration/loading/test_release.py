import io
import zipfile

import pytest

from tests.support.projects import load, one_task_dag
from tidegate.loading.cycles import order_and_cycles
from tidegate.model.conditions import AllOf, AnyOf, OnAsset
from tidegate.model.manifest import AssetSchedule, S3Watcher, TaskRef, asset_id
from tidegate.model.release import code_key
from tidegate.settings import Settings

FILES = {
    "producers.py": """
        from airflow.sdk import asset
        @asset(schedule="@daily")
        def a(): ...
        @asset(schedule=a)
        def b(a): ...
    """,
    "consumer.py": """
        import pendulum
        from tidegate import DAG, Asset, bucket, task
        from producers import a, b
        try:
            from airflow.listeners import hookimpl
        except ImportError:
            pass
        landed = Asset(f"s3://{bucket('sales')}/in/", watch=True)
        start = pendulum.datetime(2026, 1, 1, tz="Asia/Seoul")
        with DAG("joined", schedule=(a & b) | landed, start_date=start, tags={"x", "y", "z"}):
            for name in {"p", "q", "r"}:
                task(lambda: 1, task_id=name)()
        with DAG("chain", schedule=[a], is_paused_upon_creation=False):
            step = task(lambda value: value, task_id="step")
            value = 0
            for _ in range(2000):
                value = step(value)
    """,
    "email.py": one_task_dag("shadowed"),
    "team/my-dag.v2.py": "\ufeff" + one_task_dag("odd_name"),
    "team/old/legacy.py": one_task_dag("ignored"),
    "team/draft_keep.py": one_task_dag("kept"),
    "draft_1.py": one_task_dag("draft"),
    ".airflowignore": "# Not yet\r\ndraft_*\r\n!draft_keep.py\r\nold/\r\n",
    "script.py": "raise SystemExit",
    "table.csv": "1,2",
    ".env": "SECRET=1",
    "__pycache__/x.pyc": "",
}
SETTINGS = Settings(buckets=["sales"], start_paused=True)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    result = load(tmp_path_factory.mktemp("project"), FILES, SETTINGS)
    assert result.errors == ()
    listener, unpaused = (warning.message for warning in result.warnings)
    assert ("hookimpl" in listener, "in spite of start_paused" in unpaused) == (True, True)
    return result.release


def test_each_dag_belongs_to_the_file_that_defines_it(release):
    assert {dag.dag_id: dag.file for dag in release.manifest.dags.values()} == {
        "a": "producers.py",
        "b": "producers.py",
        "chain": "consumer.py",
        "joined": "consumer.py",
        "kept": "team/draft_keep.py",
        "odd_name": "team/my-dag.v2.py",
        "shadowed": "email.py",
    }


def test_only_a_condition_with_an_and_batches(release):
    a, b, landed = (OnAsset(asset_id(uri)) for uri in ("a", "b", "s3://sales/in"))
    dags = release.manifest.dags
    assert dags["chain"].assets == AssetSchedule(condition=a, batch=False)
    assert dags["joined"].assets == AssetSchedule(
        condition=AnyOf((AllOf((a, b)), landed)), batch=True
    )


def test_assets_know_their_watchers_producers_and_readers(release):
    a, _, landed = release.manifest.assets
    assert a.producers == (TaskRef(dag_id="a", task_id="a"),)
    assert a.readers == (TaskRef(dag_id="b", task_id="b"),)
    assert landed.watchers == (S3Watcher(name="watch", bucket="sales", key="in"),)


def test_a_dag_overrides_the_settings(release):
    chain, joined = release.manifest.dags["chain"], release.manifest.dags["joined"]
    assert (chain.start_paused, chain.timezone) == (False, "UTC")
    assert (joined.start_paused, joined.timezone) == (True, "Asia/Seoul")


def test_the_longest_chain_loads_in_order(release):
    last = release.graph("chain").tasks[-1]
    assert (last.task_id, last.upstream) == ("step__1999", ("step__1998",))


def test_all_but_hidden_files_and_caches_ship(release):
    shipped = zipfile.ZipFile(io.BytesIO(release.blobs[code_key(release.manifest.code)]))
    names = {name.removeprefix("dags/") for name in shipped.namelist()}
    assert set(FILES) - names == {".airflowignore", ".env", "__pycache__/x.pyc"}


def test_the_same_files_give_the_same_bytes_in_another_folder(release, tmp_path):
    assert load(tmp_path, FILES, SETTINGS).release.pack() == release.pack()


def test_ticks_that_wait_for_assets_take_their_events_together(tmp_path):
    schedule = "AssetAndTimeSchedule(timetable=CronTriggerTimetable('@daily', timezone='UTC'), "
    result = load(tmp_path, {"d.py": one_task_dag("d", f"schedule={schedule}assets=Asset('a'))")})
    assets = result.release.manifest.dags["d"].assets
    assert (assets.gates_ticks, assets.batch) == (True, True)


def test_separate_cycles_are_each_found():
    edges = {"a": "b", "b": "ac", "c": "d", "d": "c", "e": "a"}
    assert order_and_cycles(edges)[1] == [list("aba"), list("cdc")]


@pytest.mark.parametrize(("given", "kept"), [({}, 90), ({"retention_days": 0}, None)])
def test_history_is_kept_for_ninety_days_or_on_request_for_good(tmp_path, given, kept):
    loaded = load(tmp_path, {"a.py": one_task_dag("a")}, Settings(**given))
    assert loaded.release.manifest.retention_days == kept


@pytest.mark.parametrize("adding", ["insert(0, here)", "append(here)"])
def test_a_file_gets_the_helper_beside_it_and_not_what_another_file_left(tmp_path, adding):
    dag_file = f"""
        import os, sys
        from airflow.sdk import DAG, task
        here = os.path.dirname(__file__)
        sys.path.{adding}
        import config
        with DAG(os.path.basename(here), schedule=config.FILES):
            task(lambda: 1, task_id=os.environ.setdefault("TEAM", config.TEAM))()
    """
    files = {}
    for team in ("finance", "marketing"):
        files[f"{team}/d.py"] = dag_file
        files[f"{team}/config.py"] = f"""
            from tidegate import Asset
            TEAM, FILES = {team!r}, Asset("s3://{team}/in/", watch=True)
        """

    loaded = load(tmp_path, files)

    assert loaded.errors == ()
    assert {graph.dag_id: graph.tasks[0].task_id for graph in loaded.graphs} == {
        "finance": "finance",
        "marketing": "marketing",
    }
    assert [len(asset.watchers) for asset in loaded.release.manifest.assets] == [1, 1]

from datetime import timedelta

import pytest

from tests.support.bench import PRELUDE, Bench, release_of
from tidegate.model import codec
from tidegate.model.manifest import AssetRef
from tidegate.model.orders import PollOrder
from tidegate.testing import Simulation

DAGS = """
from airflow.sdk.execution_time.context import NEVER_EXPIRE
from airflow.triggers.base import BaseEventTrigger, TriggerEvent

orders, rates = Asset("orders", "s3://lake/orders"), Asset("rates")

with DAG("retried"):
    @task(retries=1, retry_delay=timedelta(hours=1))
    def submit(table, task_state_store, ti):
        if ti.try_number == 1:
            assert task_state_store.get("job") is None
            task_state_store.set("job", {"for": table}, retention=NEVER_EXPIRE)
            task_state_store.set("lease", 1, retention=timedelta(minutes=1))
            task_state_store.set("zero", 0)
            task_state_store.set("zero/gone", 1)
            task_state_store.delete("zero/gone")
            os.kill(os.getpid(), signal.SIGKILL)
        return [task_state_store.get(key, "none") for key in ("job", "lease", "zero", "zero/gone")]

    submit.expand(table=["a", "b"])

@single(outlets=[orders], inlets=[Asset.ref(name="orders")])
async def counts(asset_state_store):
    await asset_state_store.aset("runs", await asset_state_store.aget("runs", 0) + 1)

@single(inlets=[Asset.ref(uri="s3://lake/orders"), rates])
def reads(asset_state_store):
    asset_state_store[rates].set("runs", "other")
    asset_state_store[rates].clear()
    return [asset_state_store[orders].get("runs"), asset_state_store["rates"].get("runs")]

@single(inlets=[orders, rates])
def misuses(task_state_store, asset_state_store, params):
    eval(params["how"])

class Cursor(BaseEventTrigger):
    def serialize(self):
        return "dags.Cursor", {}
    async def run(self):
        position = await self.asset_state_store.aget("position", 0)
        yield TriggerEvent(position)
        await self.asset_state_store.aset("position", position + 1)

DAG("watched", schedule=Asset("feed", watchers=[AssetWatcher("cursor", Cursor())]))

class Job(ResumableJobMixin, BaseOperator):
    def execute(self, context):
        return self.execute_resumable(context)
    def submit_job(self, context):
        return f"job of try {context['ti'].try_number}"
    def get_job_status(self, external_id, context):
        return self.task_id
    def is_job_active(self, status):
        return status == "active"
    def is_job_succeeded(self, status):
        return status in ("done", "fresh")
    def poll_until_complete(self, external_id, context):
        assert context["ti"].try_number > 1
        return external_id
    def get_job_result(self, external_id, context):
        return external_id

with DAG("jobs", default_args={"retries": 1, "retry_delay": 0}):
    for status in ("active", "done", "broken"):
        Job(task_id=status)
    Job(task_id="fresh", default_args={"durable": False})
"""


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    (project / "dags").mkdir()
    (project / "dags/dags.py").write_text(PRELUDE + DAGS)
    return Simulation(project, run_tasks=True, isolate=True)


def results(run):
    return {name: xcoms.get("return_value") for name, xcoms in run.xcoms.items()}


def test_an_instance_keeps_its_own_state_through_a_crash_and_no_other_run_sees_it(simulation):
    for _ in range(2):
        simulation.trigger("retried")
        simulation.advance(by=timedelta(hours=2))
        assert results(simulation.runs("retried")[-1]) == {
            "submit[0]": [{"for": "a"}, "none", 0, "none"],
            "submit[1]": [{"for": "b"}, "none", 0, "none"],
        }


def test_an_assets_state_is_shared_by_runs_and_dags_however_they_name_it(simulation):
    assert [simulation.trigger("counts").task_errors for _ in range(2)] == [{}, {}]
    assert results(simulation.trigger("reads")) == {"reads": [2, None]}


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("task_state_store.set('k', None)", "cannot be None"),
        ("task_state_store.set('k', datetime.now())", "isoformat()"),
        ("task_state_store.set('k', float('nan'))", "must be JSON"),
        ("task_state_store.set('k', 'x' * 2**21)", "the limit is 1,048,576"),
        ("task_state_store.get(7)", "A key must be text"),
        ("asset_state_store.get('k')", "has 2 assets"),
        ("asset_state_store[Asset('other')]", "Add it to inlets="),
    ],
)
def test_a_misuse_fails_the_task_and_names_the_cause(simulation, how, message):
    assert message in simulation.trigger("misuses", conf={"how": how}).task_errors["misuses"]


def test_a_retry_goes_on_with_the_job_of_the_last_try_unless_that_failed(simulation):
    assert results(simulation.trigger("jobs")) == {
        "active": "job of try 1",
        "done": "job of try 1",
        "broken": "job of try 2",
        "fresh": "job of try 2",
    }


def test_a_polled_watcher_keeps_its_cursor_from_turn_to_turn(tmp_path):
    bench = Bench(release_of(tmp_path, DAGS))
    feed, code = AssetRef(name="feed", uri="feed"), bench.release.manifest.code
    order = codec.to_plain(PollOrder(asset=feed, watcher="cursor", code=code, file="dags.py"))
    assert [bench.worker.handle(order)["payloads"] for _ in range(2)] == [[0], [1]]

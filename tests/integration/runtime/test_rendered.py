import json

import pytest

from tests.support.api import Api
from tests.support.bench import NOON, release_of
from tidegate import limits
from tidegate.control.jobs.registration import register
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.runtime import Worker

DAGS = """
class Export(BaseOperator):
    template_fields = ("target", "password")
    def __init__(self, target=None, password=None, rows=0, **kwargs):
        super().__init__(**kwargs)
        self.target, self.password, self.rows = target, password, rows
    def execute(self, context):
        if context["ti"].try_number < 2 and self.retries:
            os.kill(os.getpid(), signal.SIGKILL)

class Query:
    template_fields = ("sql",)
    def __init__(self, sql):
        self.sql = sql

class Unprintable:
    def __repr__(self):
        raise RuntimeError("no")

with DAG("d"):
    Export(task_id="dies", target="try {{ ti.try_number }}", retries=1, retry_delay=0)
    Export(task_id="secret", password="in the file",
           target={"url": "x?{{ var.value.api_token }}", "nested": {"api_key": [12345]}})
    Export(task_id="long", target=["a" * 16_370 + "{{ var.value.api_token }}", *range(100_000)])
    Export(task_id="objects", target=[Query("select {{ 1 + 1 }}"), len, float("nan"), {2, 1}])
    Export(task_id="unprintable", target=Unprintable())
    Export.partial(task_id="mapped", target="t").expand(rows=[10, 20])

    @task
    def load(table, day=None):
        return table

    @task_group
    def each(region):
        load(region)

    each.expand(region=["north", "south"])
    load.override(task_id="gather")(load.partial(day="{{ run_id }}").expand(table=["a", "b"]))
"""
INSTANCES = "/dags/d/dagRuns/r/taskInstances"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return release_of(tmp_path_factory.mktemp("project"), DAGS)


@pytest.fixture(scope="module")
def api(release):
    stack = MemoryStack(VirtualClock(NOON), lambda order: worker.handle(order))
    worker = Worker(stack.store, stack.services.blobs, stack.clock)
    register(stack.services, release)
    api = Api(stack)
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("AIRFLOW_VAR_API_TOKEN", "s3cr3t-value")
        api.trigger("d", dag_run_id="r")
        stack.settle()
    worker.close()
    return api


def fields(api, path):
    return api.get(f"{INSTANCES}/{path}")["rendered_fields"]


def test_each_try_keeps_its_own_arguments_even_if_its_process_dies(api):
    assert fields(api, "dies/tries/1") == {"target": "try 1", "password": None}
    assert fields(api, "dies")["target"] == "try 2"


def test_secrets_and_values_with_a_sensitive_name_are_masked(api):
    assert fields(api, "secret") == {
        "password": "***",
        "target": {"url": "x?***", "nested": {"api_key": ["***"]}},
    }


def test_a_long_argument_is_cut_short_and_shows_no_part_of_a_secret(api):
    shown = fields(api, "long")["target"]
    assert shown[0].endswith("a***")
    assert shown[-1] == "… 99,999 more"
    assert len(json.dumps(shown)) < limits.RENDERED_FIELD_CHARS + 100


def test_what_is_not_json_is_described(api):
    shown = [{"Query": {"sql": "select 2"}}, "<callable len>", "nan", [1, 2]]
    assert fields(api, "objects")["target"] == shown
    assert fields(api, "gather")["op_args"] == ["<the values of load>"]


def test_an_argument_that_cannot_be_shown_does_not_fail_its_task(api):
    found = api.get(f"{INSTANCES}/unprintable")
    assert (found["state"], found["rendered_fields"]) == ("success", {})


@pytest.mark.parametrize(
    ("path", "mapped_input", "field", "value"),
    [
        ("mapped/1", {"rows": 20}, "rows", 20),
        ("load/0/tries/1", {"table": "a"}, "op_kwargs", {"day": "r", "table": "a"}),
        ("each.load/1", {"region": "south"}, "op_args", ["south"]),
    ],
)
def test_a_mapped_instance_shows_what_it_was_given(api, path, mapped_input, field, value):
    found = api.get(f"{INSTANCES}/{path}")
    assert (found["mapped_input"], found["rendered_fields"][field]) == (mapped_input, value)


def test_a_runs_list_has_the_arguments_of_each_instance_and_only_names_large_ones(api):
    listed = api.get(INSTANCES)["task_instances"]
    shown = {(each["task_id"], each["map_index"]): each["rendered_fields"] for each in listed}
    assert [shown["load", index]["op_kwargs"]["table"] for index in (0, 1)] == ["a", "b"]
    assert shown["long", -1]["target"] == "… Get this instance to see it."

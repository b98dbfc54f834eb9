"""An instance affects only its own index, and a teardown outlives what stops its run."""

from datetime import timedelta

import pytest

from tests.support.served import Served
from tidegate import DAG, get_current_context, task, task_group
from tidegate.operators import TriggerDagRunOperator
from tidegate.sdk.exceptions import AirflowSkipException


def step(name, *given, **arguments):
    return task(lambda *given: given, task_id=name, **arguments)(*given)


def started(*dags):
    api = Served(*dags)
    api.start()
    return api


def having(api, wanted, field="state"):
    return [name for name, value in api.tasks(field).items() if value == wanted]


def grouped(body, over=("a", "b", "c")):
    with DAG("d") as dag:
        task_group(body, group_id="each", prefix_group_id=False).expand(name=list(over))
    return dag


def fetch_and_store(name):
    step("store", step("fetch", name))


@pytest.mark.parametrize(("named", "way"), [("fetch", "downstream"), ("store", "upstream")])
def test_clearing_an_instance_reaches_only_its_own_index(named, way):
    api = started(grouped(fetch_and_store))
    api.clear([named, 1], **{f"include_{way}": True})
    assert having(api, 2, "try_number") == ["fetch[1]", "store[1]"]


def test_marking_an_instance_reaches_only_its_own_index():
    api = started(grouped(fetch_and_store))
    api.mark("fetch/1", "failed", include_downstream=True)
    assert having(api, "failed") == ["fetch[1]", "store[1]"]


def test_a_short_circuit_stops_only_its_own_index():
    def each(name):
        gate = task.short_circuit(lambda name: name != "b", task_id="gate")(name)
        gate >> step("work") >> step("tidy", trigger_rule="all_done")

    assert having(started(grouped(each)), "skipped") == ["work[1]", "tidy[1]"]


@pytest.mark.parametrize("from_a_task", [False, True])
def test_a_branch_chooses_only_for_its_own_index(from_a_task):
    @task_group(prefix_group_id=False)
    def each(name):
        choice = task.branch(lambda name: name, task_id="choose")(name)
        join = step("join", trigger_rule="none_failed_min_one_success")
        choice >> [step("a"), step("b")] >> join

    with DAG("d") as dag:
        each.expand(name=step("names", "a", "b") if from_a_task else ["a", "b"])
    api = started(dag)
    assert (api.state(), having(api, "skipped")) == ("success", ["a[1]", "b[0]"])


def test_a_failure_at_one_index_does_not_hold_back_the_join_of_another():
    @task_group(prefix_group_id=False)
    def each(number):
        divided = task(lambda number: 1 / number, task_id="divide")(number)
        divided >> step("join", trigger_rule="none_failed_min_one_success")

    with DAG("d") as dag:
        each.expand(number=step("numbers", 0, 1))
    tasks = started(dag).tasks()
    assert (tasks["join[0]"], tasks["join[1]"]) == ("upstream_failed", "success")


def test_a_group_is_mapped_inside_a_mapped_group():
    @task_group(prefix_group_id=False)
    def inner(country, size):
        return task(lambda *parts: "-".join(parts), task_id="label")(country, size)

    def outer(name):
        step("collect", inner.partial(country=name).expand(size=["s", "m"]))

    api = started(grouped(outer, ["no", "pe"]))
    assert [api.returned("label", map_index=n) for n in range(4)] == [
        "no-s",
        "no-m",
        "pe-s",
        "pe-m",
    ]
    assert "pe-s" in str(api.returned("collect", map_index=1))
    assert "no-" not in str(api.returned("collect", map_index=1))


@pytest.mark.parametrize("rule", ["all_done", "none_failed", "all_success"])
def test_mapping_over_a_skipped_task_is_no_failure(rule):
    @task
    def find():
        raise AirflowSkipException("holiday")

    with DAG("d") as dag:
        task(lambda item: item, task_id="handle", trigger_rule=rule).expand(item=find())
    api = started(dag)
    assert (api.state(), api.tasks()["handle"]) == ("success", "skipped")


def test_mapped_triggers_that_start_together_each_start_a_run():
    regions = [{"region": name} for name in ("ap", "eu", "us")]
    with DAG("d") as dag:
        TriggerDagRunOperator.partial(task_id="start", trigger_dag_id="e").expand(conf=regions)
    with DAG("e") as other:
        step("work")
    runs = started(dag, other).get("/dags/e/dagRuns")["dag_runs"]
    assert sorted((run["conf"] for run in runs), key=str) == regions


def test_a_template_names_each_instance_however_it_ends():
    @task(map_index_template="{{ city }}")
    def visit(name):
        if name:
            get_current_context()["city"] = name.title()
        assert name == "oslo"

    with DAG("d") as dag:
        visit.expand(name=["oslo", "lima", None])
    api = started(dag)
    assert list(api.tasks("rendered_map_index").values()) == ["Oslo", "Lima", "2"]
    assert api.tasks("error")["visit[2]"].startswith("AssertionError")


def test_an_instance_that_waits_has_its_name_already():
    wait = task.sensor(
        lambda name: False, task_id="wait", map_index_template="{{ task.op_kwargs.name }}"
    )
    with DAG("d") as dag:
        wait.expand(name=["oslo"])
    assert started(dag).tasks("rendered_map_index") == {"wait[0]": "oslo"}


def test_a_name_that_cannot_be_rendered_fails_a_task_that_had_succeeded():
    with DAG("d") as dag:
        task(lambda n: n, task_id="t", map_index_template="{{ nothing }}").expand(n=[1])
    assert "nothing" in started(dag).tasks("error")["t[0]"]


STOPS = {
    "marked": lambda api: api.mark("work", "failed", include_downstream=True),
    "cancelled": lambda api: api.ok("PATCH", "/dags/d/dagRuns/r", {"state": "failed"}),
    "timed_out": lambda api: api.pass_time(hours=2),
}


@pytest.mark.parametrize("stop", STOPS)
def test_a_teardown_and_the_failure_callbacks_run_when_a_run_is_stopped(stop):
    called = []
    told = []

    def tell(context):
        called.append("run")
        told.append((context["ti"].task_id, context["reason"]))

    with DAG("d", dagrun_timeout=timedelta(hours=1), on_failure_callback=tell) as dag:
        created = step("create")
        work = task.sensor(
            lambda: False,
            task_id="work",
            poke_interval=86_400,
            on_failure_callback=lambda context: called.append("task"),
        )()
        created >> work >> step("drop").as_teardown(setups=created)
    api = started(dag)

    STOPS[stop](api)

    assert (api.state(), api.tasks()["drop"]) == ("failed", "success")
    # A time-out skips the tasks that it cuts short, as in Airflow.
    assert sorted(called) == (["run"] if stop == "timed_out" else ["run", "task"])
    reasons = {"marked": "task_failure", "cancelled": "It was cancelled.", "timed_out": "timed_out"}
    assert told == [("work", reasons[stop])]

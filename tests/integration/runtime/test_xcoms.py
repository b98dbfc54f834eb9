from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.bench import NOON, Bench, release_of
from tidegate.model.lengths import OfXCom
from tidegate.model.runs import Progress, TaskInstance
from tidegate.ports import Delete, Put
from tidegate.runtime.context.serialization import loads
from tidegate.scheduling.lengths import with_givers

DAGS = """
with DAG("pulls"):
    @task
    def one(ds):
        return {"day": ds}
    @task
    def many(n):
        return n or None
    @task
    def again(n):
        return n * 10
    @task
    def pull(ti, params):
        return ti.xcom_pull(**params)
    one()
    again.expand(n=many.expand(n=[1, 2, 0, 4]))
    pull()
    task(lambda text: text, task_id="as_json")("{{ (ti.xcom_pull('many') + [9]) | tojson }}")

with DAG("keys"):
    counts = task(lambda: {"rows": 1}, task_id="count", multiple_outputs=True)()
    task(lambda *given: list(given), task_id="read")(counts["rows"], counts["rejects"])

with DAG("layers", params={"a": "dag", "b": "dag", "c": "dag"}):
    with TaskGroup("g", default_args={"params": {"b": "group", "c": "group"}}):
        task(lambda params: params, task_id="t", params={"c": "task"})()

import dataclasses, pydantic
from datetime import date

class Order(pydantic.BaseModel):
    due: date

@dataclasses.dataclass
class Parcel:
    order: Order

with DAG("objects"):
    @task
    def pack() -> Parcel:
        return Parcel(Order(due=date(2026, 5, 1)))
    @task
    def unpack(parcel):
        return [type(parcel) is Parcel, type(parcel.order) is Order, parcel.order.due.month]
    unpack(pack())
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return release_of(tmp_path_factory.mktemp("project"), DAGS)


def run_sources(bench, **fields):
    bench.start("pulls", **fields)
    assert bench.attempt("one").xcoms["return_value"].length == 1
    for index in range(4):
        bench.attempt("many", map_index=index)


def value(outcome):
    assert outcome.state == "success", outcome.error
    return loads(outcome.xcoms["return_value"].text) if outcome.xcoms else None


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"task_ids": "many"}, [1, 2, 4]),
        ({"task_ids": "many", "map_indexes": 3}, 4),
        ({"task_ids": "many", "map_indexes": [2, 0], "default": "-"}, ["-", 1]),
        ({"task_ids": ["one", "many", "absent"]}, [{"day": None}, 1, 2, 4, None]),
        ({"task_ids": "one", "key": "absent", "default": 5}, 5),
    ],
)
def test_a_pull_takes_tasks_and_indexes(release, arguments, expected):
    bench = Bench(release)
    run_sources(bench, conf=arguments)
    assert value(bench.attempt("pull")) == expected


@pytest.mark.parametrize("arguments", [{"run_id": "run1"}, {"include_prior_dates": True}])
def test_a_pull_reaches_other_runs(release, arguments):
    bench = Bench(release)
    run_sources(bench, logical_date=NOON - timedelta(1))
    run_sources(bench, logical_date=NOON + timedelta(1))
    bench.start("pulls", logical_date=NOON, conf={"task_ids": "one", **arguments})
    assert value(bench.attempt("pull")) == {"day": "2026-01-01"}


def test_a_pull_of_a_mapped_task_is_a_list(release):
    bench = Bench(release)
    run_sources(bench)
    assert value(bench.attempt("as_json")) == "[1, 2, 4, 9]"


def test_a_key_that_multiple_outputs_left_out_is_none(release):
    assert Bench(release).result("keys") == [1, None]


def test_a_tasks_params_are_added_to_those_of_its_group(release):
    assert Bench(release).result("layers") == {"a": "dag", "b": "group", "c": "task"}


def test_the_values_of_a_cleared_task_do_not_count(release):
    bench = Bench(release)
    run_sources(bench, cleared=True, conf={"task_ids": "one"})
    assert value(bench.attempt("pull")) is None


def expand(bench, givers):
    progress = Progress(dag_id="pulls", run_id="run1")
    noted = with_givers(progress, OfXCom("many", "return_value"), givers)
    bench.store.commit([Put(replace(progress, givers=noted))])


def test_a_map_over_a_map_passes_over_instances_that_gave_nothing(release):
    bench = Bench(release)
    run_sources(bench)
    assert value(bench.attempt("again", map_index=2)) == 40


def test_a_map_over_a_map_needs_only_its_own_source_instance(release):
    bench = Bench(release)
    run_sources(bench)
    expand(bench, givers=[0, 1, 3])
    others = [bench.store.get(TaskInstance.at("pulls", "run1", "many", n)) for n in (1, 2)]
    bench.store.commit([Delete(record) for record in others])
    assert value(bench.attempt("again", map_index=2)) == 40


def test_objects_of_a_dag_files_own_classes_reach_the_next_task(release):
    assert Bench(release).result("objects") == [True, True, 5]

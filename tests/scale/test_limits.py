"""Each headline limit from both sides: the most works, and one more is refused by name.

The runs of a backfill are tried with the other tests of backfills.
"""

from functools import reduce
from operator import and_

import pytest

from tests.support import world as specs
from tidegate import DAG, Asset, Metadata, limits, task
from tidegate.errors import Invalid
from tidegate.model.events import QueuedEvent
from tidegate.operators import EmptyOperator, TriggerDagRunOperator
from tidegate.testing import Simulation

pytestmark = pytest.mark.slow


def dag_of(dag_id, tasks=1, **arguments):
    with DAG(dag_id, **arguments) as dag:
        for number in range(tasks):
            EmptyOperator(task_id=f"task_{number}")
    return dag


def states(simulation, dag_id):
    return [run.state for run in simulation.runs(dag_id)]


def object_of(size):
    """Its JSON has `size` bytes, without white space."""
    return {"a": 1, "b": "x" * (size - len('{"a":1,"b":""}'))}


def test_dags_in_a_stack():
    dags = [dag_of(f"dag_{number}") for number in range(limits.DAGS)]
    assert Simulation(dags).trigger(dags[-1].dag_id).state == "success"
    with pytest.raises(Invalid, match="limit is 5,000"):
        Simulation([*dags, dag_of("one_more")])


def test_tasks_in_a_dag():
    run = Simulation(dag_of("wide", limits.TASKS_PER_DAG)).trigger("wide")
    assert list(run.tasks.values()) == ["success"] * 2_000
    with pytest.raises(Invalid, match=r"2,001 tasks\. The limit is 2,000"):
        Simulation(dag_of("wide", limits.TASKS_PER_DAG + 1))


def test_instances_of_a_mapped_task():
    with DAG("mapped") as dag:
        numbers = task(lambda conf: list(range(conf["count"])), task_id="numbers")()
        task(lambda number: None, task_id="copy").expand(number=numbers)
    simulation = Simulation(dag, run_tasks=True)

    most = simulation.trigger("mapped", conf={"count": limits.INSTANCES_PER_TASK})
    assert (most.state, most.tasks["copy[1023]"]) == ("success", "success")
    more = simulation.trigger("mapped", conf={"count": limits.INSTANCES_PER_TASK + 1})
    assert "1,025 items. The limit is 1,024" in more.task_errors["numbers"]


def test_consumers_of_an_asset():
    dags = [dag_of(f"dag_{n}", schedule=Asset("a")) for n in range(limits.CONSUMERS_PER_ASSET)]
    simulation = Simulation(dags)
    simulation.emit("a")
    assert [states(simulation, dag.dag_id) for dag in dags] == [["success"]] * 1_000
    with pytest.raises(Invalid, match=r"1,001 DAGs are scheduled on asset .*limit is 1,000"):
        Simulation([*dags, dag_of("one_more", schedule=Asset("a"))])


def test_assets_in_a_condition():
    assets = [Asset(f"asset_{number}") for number in range(limits.ASSETS_PER_CONDITION)]
    simulation = Simulation(dag_of("joined", schedule=reduce(and_, assets)))
    for asset in assets:
        simulation.emit(asset)
    assert [len(run.consumed) for run in simulation.runs("joined")] == [200]
    with pytest.raises(Invalid, match=r"201 assets\. The limit is 200"):
        Simulation(dag_of("joined", schedule=[*assets, Asset("one_more")]))


def test_a_run_takes_no_more_events_than_the_limit_and_the_next_takes_the_rest():
    world = specs.World(specs.dag("consumer", on=specs.all_of("a", "b")))
    for _ in range(limits.EVENTS_PER_RUN + 5):
        world.emit("a")
    completing = world.emit("b")
    [batch] = world.batches("consumer")
    assert len(batch) == limits.EVENTS_PER_RUN
    assert completing in batch
    world.emit("b")
    assert [len(batch) for batch in world.batches("consumer")] == [limits.EVENTS_PER_RUN, 7]
    assert world.all(QueuedEvent) == []


def test_extra_from_outside_and_from_a_task():
    with DAG("producer") as producer:

        @task(outlets=[Asset("a")])
        def publish(conf):
            yield Metadata(Asset("a"), object_of(conf["size"]))

        publish()
    simulation = Simulation([producer, dag_of("consumer", schedule=Asset("a"))], run_tasks=True)
    most = object_of(limits.EXTRA_BYTES)

    simulation.emit("a", most)
    simulation.trigger("producer", conf={"size": limits.EXTRA_BYTES})
    with pytest.raises(Invalid, match=r"65,537 bytes\. The limit is 65,536"):
        simulation.emit("a", object_of(limits.EXTRA_BYTES + 1))
    refused = simulation.trigger("producer", conf={"size": limits.EXTRA_BYTES + 1})

    assert "65,537 bytes. The limit is 65,536" in refused.task_errors["publish"]
    assert [run.consumed[0].extra for run in simulation.runs("consumer")] == [most, most]


def test_conf_from_outside_and_from_a_task():
    most, more = object_of(limits.CONF_BYTES), object_of(limits.CONF_BYTES + 1)
    with DAG("caller") as caller:
        TriggerDagRunOperator(task_id="most", trigger_dag_id="called", conf=most)
        TriggerDagRunOperator(task_id="more", trigger_dag_id="called", conf=more)
    simulation = Simulation([caller, dag_of("called")], run_tasks=True)

    simulation.trigger("called", conf=most)
    with pytest.raises(Invalid, match="65,537 bytes, and the limit is 64 KiB"):
        simulation.trigger("called", conf=more)
    errors = simulation.trigger("caller").task_errors

    assert list(errors) == ["more"]
    assert "65,537 bytes. The limit is 65,536" in errors["more"]
    assert [run.conf for run in simulation.runs("called")] == [most, most]


def test_the_size_of_an_xcom():
    with DAG("passing") as dag:
        # JSON adds the quotes.
        text = task(lambda conf: "x" * (conf["size"] - 2), task_id="make")()
        task(lambda text: len(text), task_id="measure")(text)
    simulation = Simulation(dag, run_tasks=True)

    most = simulation.trigger("passing", conf={"size": limits.XCOM_BYTES})
    assert most.xcoms["measure"]["return_value"] == 50 * 1024 * 1024 - 2
    more = simulation.trigger("passing", conf={"size": limits.XCOM_BYTES + 1})
    assert "the limit is 52,428,800" in more.task_errors["make"]

"""Each headline limit from both sides: the most works, and one more is refused by name.

The runs of a backfill are tried with the other tests of backfills.
"""

from collections import Counter
from functools import reduce
from operator import and_

import pytest

from tests.support import world as specs
from tidegate import DAG, Asset, Metadata, limits, task
from tidegate.control.assets import signals
from tidegate.control.runs import runs
from tidegate.errors import Invalid
from tidegate.model.events import QueuedEvent
from tidegate.operators import EmptyOperator, TriggerDagRunOperator
from tidegate.partitions import FixedKeyMapper, RollupMapper, SegmentWindow
from tidegate.scheduling.board import Board
from tidegate.testing import Simulation
from tidegate.testing.deployment import of_dags
from tidegate.timetables import PartitionedAssetTimetable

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


def mapped_over_literals(plain_tasks):
    with dag_of("mapped", plain_tasks) as dag:
        for number in range(100):
            task(lambda x: None, task_id=f"mapped_{number}").expand(x=list(range(999)))
    return dag


def test_instances_in_a_run():
    most = of_dags([mapped_over_literals(100)]).release.graph("mapped")
    assert len(list(Board(most, "").instances())) == limits.INSTANCES_PER_RUN
    with pytest.raises(Invalid, match=r"100,001 task instances\. The limit is 100,000"):
        Simulation(mapped_over_literals(101))


def test_many_tasks_that_are_too_wide_in_one_step_fail_and_the_run_ends():
    with DAG("wide") as dag:
        days = task(lambda: list(range(40)), task_id="days")()
        shops = task(lambda: list(range(30)), task_id="shops")()
        for number in range(100):
            task(lambda day, shop: None, task_id=f"table_{number}").expand(day=days, shop=shops)
    assert Simulation(dag, run_tasks=True).trigger("wide").state == "failed"


def test_a_skip_of_all_of_a_dags_tasks_with_the_longest_ids():
    with DAG("skipping") as dag:
        names = (f"{number:0{limits.ID_CHARS}}" for number in range(limits.TASKS_PER_DAG - 1))
        task.short_circuit(lambda: False, task_id="gate")() >> [
            EmptyOperator(task_id=name) for name in names
        ]
    assert Simulation(dag, run_tasks=True).trigger("skipping").state == "success"


def test_active_runs_with_the_longest_ids_and_the_slots_of_a_pool():
    most = limits.ACTIVE_RUNS_PER_DAG
    waiting = specs.dag("d", specs.task("work", pool="db"), max_active_runs=most)
    world = specs.World(waiting, pools={"db": limits.POOL_SLOTS}, max_workers=10 * most)
    world.tasks_take(days=1)
    for number in range(most + 1):
        runs.trigger(world.services, "d", runs.RunRequest(run_id=f"{number:0{limits.ID_CHARS}}"))
    world.settle()
    assert Counter(world.states("d")) == {"running": 1_000, "queued": 1}
    assert len(world.orders) == limits.POOL_SLOTS
    with pytest.raises(Invalid, match=r"1,001\. The limit is 1,000"):
        Simulation(dag_of("d", max_active_runs=most + 1))


@pytest.mark.parametrize(("more", "state"), [(0, "success"), (1, "failed")])
def test_events_of_a_try(more, state):
    world = specs.World(specs.dag("d", specs.task("work", outlets=["a"])))
    events = [{"asset_id": specs.asset("a").id}] * (limits.EVENTS_PER_TRY + more)
    world.script["work"] = {**specs.SUCCESS, "events": events}
    assert world.latest(world.trigger("d")).state == state
    assert len(world.events("a")) == (0 if more else 10_000)


def test_members_of_a_window():
    def rollup(members):
        window = SegmentWindow(map(str, range(members)))
        mapper = RollupMapper(upstream_mapper=FixedKeyMapper("all"), window=window)
        return dag_of(
            "d", schedule=PartitionedAssetTimetable(Asset("a"), default_partition_mapper=mapper)
        )

    simulation = Simulation(rollup(limits.WINDOW_MEMBERS))
    for member in range(limits.WINDOW_MEMBERS):
        simulation.emit("a", partition_key=str(member))
    assert [len(run.consumed) for run in simulation.runs("d")] == [1_500]
    with pytest.raises(Invalid, match="1,500"):
        Simulation(rollup(limits.WINDOW_MEMBERS + 1))


def test_xcoms_of_a_task():
    with DAG("pushing") as dag:

        @task
        def push(ti, conf):
            for number in range(conf["count"]):
                ti.xcom_push(f"{number:0{limits.ID_CHARS}}", "x" * limits.INLINE_XCOM_BYTES)

        push()
    simulation = Simulation(dag, run_tasks=True)
    assert simulation.trigger("pushing", conf={"count": limits.XCOMS_PER_TASK}).state == "success"
    more = simulation.trigger("pushing", conf={"count": limits.XCOMS_PER_TASK + 1})
    assert "may push 250 XComs" in more.task_errors["push"]


def test_the_payload_of_a_signal():
    services = specs.World().services
    assert signals.send(services, "go", object_of(limits.EVENT_BYTES)).name == "go"
    with pytest.raises(Invalid, match="the limit is 300 KiB"):
        signals.send(services, "go", object_of(limits.EVENT_BYTES + 1))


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

"""What a DAG file says about assets, from the declaration to the run that it causes."""

from datetime import UTC, datetime, timedelta

import pytest

import tidegate as tg
from tidegate import DAG, Asset, AssetAlias, BaseOperator, Metadata, task
from tidegate.testing import Simulation

A, B, ALIAS = Asset("a", "s3://lake/a"), Asset("b"), AssetAlias("exports")
NOW = datetime(2026, 3, 2, tzinfo=UTC)


def dag_of(dag_id, function=lambda: None, schedule=None, on_pause="drop", **arguments):
    with DAG(dag_id, schedule=schedule, on_pause=on_pause) as dag:
        task(function, task_id="t", **arguments)()
    return dag


def simulate(*dags):
    return Simulation(dags, now=NOW, run_tasks=True)


def returned(run):
    assert run.state == "success", run.task_errors
    return run.xcoms["t"]["return_value"]


def test_yielded_metadata_merges_into_one_event_and_the_return_value_stays_the_result():
    def produce():
        yield Metadata(A, {"rows": 1})
        yield Metadata(Asset.ref(name="a"), {"bytes": 2})
        yield Metadata(B, {"not": "an outlet"})
        return "done"

    run = simulate(dag_of("p", produce, outlets=[A])).trigger("p")
    assert returned(run) == "done"
    assert [event.extra for event in run.emitted] == [{"rows": 1, "bytes": 2}]


def test_an_operator_may_yield_too_and_publishes_nothing_if_it_then_fails():
    class Produce(BaseOperator):
        def execute(self, context):
            yield Metadata(A, {"rows": 1})
            assert not context["conf"]

    with DAG("p") as dag:
        Produce(task_id="t", outlets=[A])
    sim = simulate(dag)
    assert sim.trigger("p", conf={"fail": True}).emitted == []
    assert sim.trigger("p").emitted[0].extra == {"rows": 1}


def test_a_post_execute_hook_may_yield():
    def describe(context, result):
        yield Metadata(A, {"rows": result})

    run = simulate(dag_of("p", lambda: 7, outlets=[A], post_execute=describe)).trigger("p")
    assert run.emitted[0].extra == {"rows": 7}


def test_each_dedup_key_gives_one_event_however_often_it_is_yielded():
    def produce(conf):
        for key in conf["keys"]:
            yield Metadata(A, {"key": key}, dedup_key=key)

    sim = simulate(dag_of("p", produce, outlets=[A]))
    sim.trigger("p", conf={"keys": ["x", "y"]})
    sim.trigger("p", conf={"keys": ["y", "z"]})
    assert [event.extra["key"] for event in sim.events(A)] == ["x", "y", "z"]


def test_a_secret_in_an_event_fails_the_task():
    run = simulate(dag_of("p", lambda: Metadata(A, {"api_key": "k"}), outlets=[A])).trigger("p")
    assert "looks like a secret" in run.task_errors["t"]
    assert run.emitted == []


def test_an_alias_starts_its_consumers_and_those_of_the_asset_once_each():
    def produce(outlet_events):
        outlet_events[ALIAS].add(A, {"n": 1})

    def consume(triggering_asset_events, inlet_events):
        [event] = triggering_asset_events[ALIAS]
        assert triggering_asset_events[A] == [event]
        return [event.source_aliases[0].name, inlet_events[ALIAS][-1].extra]

    sim = simulate(
        dag_of("p", produce, outlets=[ALIAS, A]),
        dag_of("of_alias", consume, ALIAS, inlets=[ALIAS]),
        dag_of("of_asset", schedule=Asset.ref(uri="s3://lake/a/")),
    )
    sim.trigger("p")
    assert [returned(run) for run in sim.runs("of_alias")] == [["exports", {"n": 1}]]
    assert len(sim.runs("of_asset")) == 1


@pytest.mark.parametrize(
    ("read", "numbers"),
    [
        (lambda events: events[A], [0, 1, 3, 4]),
        (lambda events: [events[0][-1], events["a"][-2], events[A][1]], [4, 3, 1]),
        (lambda events: events.for_asset(uri="s3://lake/a")[:-2], [0, 1]),
        (lambda events: events[A].ascending(False).limit(3), [4, 3, 1]),
        (lambda events: [events[A].limit(2)[-1]], [1]),
        (lambda events: events[A].after("2026-03-03").before(NOW + timedelta(days=3)), [1, 3]),
    ],
)
def test_an_inlet_gives_its_valid_events(read, numbers):
    checked = Asset("a", "s3://lake/a", checks=lambda event: event.extra["n"] != 2)

    def consume(inlet_events):
        return [event.extra["n"] for event in read(inlet_events)]

    sim = simulate(
        dag_of("c", consume, inlets=[Asset.ref(name="a")]), dag_of("p", outlets=[checked])
    )
    for number in range(5):
        sim.emit(A, {"n": number})
        sim.advance(by=timedelta(days=1))
    assert returned(sim.trigger("c")) == numbers


def test_the_first_check_that_fails_is_named_and_a_release_delivers_the_event():
    def has_rows(event):
        return event.extra["rows"]

    async def is_small(event):
        assert event.extra["rows"] < 10, "too many"

    sim = simulate(dag_of("c", schedule=Asset("b", checks=[has_rows, is_small])))
    empty, large, fine = (sim.emit(B, {"rows": rows}) for rows in (0, 50, 5))
    assert (empty.status, empty.reason) == ("quarantined", "The check has_rows returned 0.")
    assert large.reason.startswith("The check is_small failed: AssertionError: too many")
    assert [run.consumed for run in sim.runs("c")] == [[fine]]
    assert sim.release(large).status == "valid"
    assert len(sim.runs("c")) == 2


def test_a_run_sees_the_latest_event_without_using_it_up_and_an_old_one_expires():
    def consume(triggering_asset_events):
        return len(triggering_asset_events[A])

    sim = simulate(
        dag_of("refers", consume, A.latest() & B),
        dag_of("expires", schedule=A.within(timedelta(hours=12)) & B),
    )
    sim.emit(A)
    sim.advance(by=timedelta(days=1))
    for _ in range(3):
        sim.emit(B)
    assert [returned(run) for run in sim.runs("refers")] == [1, 1, 1]
    assert sim.runs("expires") == []


def test_a_late_asset_alerts_once_and_a_held_event_waits_for_the_pause_to_end():
    sim = simulate(dag_of("c", lambda: None, Asset("b", freshness=timedelta(hours=26)), "hold"))
    sim.pause("c")
    sim.emit(B)
    sim.advance(by=timedelta(days=3))
    assert (sim.alerts(), sim.runs("c")) == (["b is late"], [])
    sim.unpause("c")
    assert len(sim.runs("c")) == 1


def test_keys_set_at_run_time_go_through_each_assets_own_mapper():
    class Upper(tg.PartitionMapper):
        def to_downstream(self, key):
            return key.upper()

    def produce(outlet_events):
        outlet_events[A].add_partitions(["us", "eu", "us"])

    def consume(partition_key, dag_run, triggering_asset_events):
        return [partition_key, dag_run.partition_key, triggering_asset_events[A][0].partition_key]

    joined = tg.PartitionedAssetTimetable(
        A & B, partition_mapper_config={Asset.ref(name="a"): Upper()}
    )
    sim = simulate(
        dag_of("p", produce, tg.PartitionedAtRuntime(), outlets=[A]), dag_of("c", consume, joined)
    )
    assert [event.partition_key for event in sim.trigger("p").emitted] == ["eu", "us"]
    sim.emit(B, partition_key="EU")
    assert [returned(run) for run in sim.runs("c")] == [["EU", "EU", "eu"]]


def test_a_partition_of_time_has_a_date():
    daily = tg.PartitionedAssetTimetable(B, tg.StartOfDayMapper())
    sim = simulate(dag_of("c", lambda partition_date: partition_date.isoformat(), daily))
    sim.emit(B, partition_key="2026-03-01T17:00:00")
    assert returned(sim.runs("c")[0]) == "2026-03-01T00:00:00+00:00"

"""What the scheduler is told about each task."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.projects import load
from tidegate.model.lengths import Combined, Fixed, OfXCom
from tidegate.settings import Settings

SOURCE = """
    from datetime import datetime
    from airflow.operators.dummy import DummyOperator
    from airflow.operators.bash_operator import BashOperator
    from airflow.sdk import DAG, Param, task, task_group

    step = task(lambda a=None, b=None: a, task_id="step")
    def named(task_id, **arguments):
        return step.override(task_id=task_id, **arguments)

    with DAG("mapped"):
        x, y = named("x")(), named("y")()
        named("product").expand(a=x.map(str), b=[1, 2])
        named("zipped").expand(a=x.zip(y, fillvalue=0).concat(y))
        BashOperator.partial(task_id="classic").expand_kwargs([{"bash_command": "true"}])
        @task_group
        def each(item):
            named("second")(named("first")(item))
        each.expand(item=x)

    with DAG("scoped"):
        names = "up near far down after".split()
        up, near, far, down, after = (DummyOperator(task_id=name) for name in names)
        up >> near >> far >> down.as_teardown(setups=up, on_failure_fail_dagrun=True)
        far >> after

    with DAG(
        "limited", start_date=datetime(2026, 1, 1), dagrun_timeout=60, on_failure_callback=print,
        max_consecutive_failed_dag_runs=3, params={"n": Param(1, type="integer")},
    ):
        top = named("top", pool="db", pool_slots=2, start_date=datetime(2026, 2, 1))()
        left = named("left", priority_weight=10, on_retry_callback=print)(top)
        right = named("right", weight_rule="absolute", start_date=datetime(2026, 1, 1))(top)
        named("bottom", weight_rule="upstream", priority_weight=100)(left, right)
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    settings = Settings(pools={"db": 2, "free": -1}, max_workers=5)
    result = load(tmp_path_factory.mktemp("project"), {"d.py": SOURCE}, settings)
    assert (result.errors, result.warnings) == ((), ())
    return result.release


def test_a_mapped_task_has_a_formula_for_its_length(release):
    x, y = OfXCom("x", "return_value"), OfXCom("y", "return_value")
    spec = release.graph("mapped").task
    assert spec("product").expansion == Combined("product", (x, Fixed(2)))
    assert spec("zipped").expansion == Combined("sum", (Combined("max", (x, y)), y))
    assert spec("zipped").upstream == ("x", "y")
    assert (spec("classic").operator, spec("classic").expansion) == ("BashOperator", Fixed(1))
    assert (spec("each.second").mapped_group, spec("each.second").expansion) == ("each", x)


def test_a_setup_bears_on_the_tasks_between_it_and_its_teardown(release):
    graph = release.graph("scoped")
    assert {task.task_id: task.setups for task in graph.tasks if task.setups} == {"far": ("up",)}
    assert graph.task("up").is_setup
    assert graph.task("down").on_failure_fail_dagrun


def test_a_priority_counts_each_relative_once(release):
    priorities = {task.task_id: task.priority for task in release.graph("limited").tasks}
    assert priorities == {"top": 112, "left": 110, "right": 1, "bottom": 112}


def test_limits_dates_and_callbacks_reach_the_scheduler(release):
    manifest, graph = release.manifest, release.graph("limited")
    assert (manifest.pools, manifest.max_workers) == ({"db": 2}, 5)
    assert manifest.dags["limited"].max_consecutive_failures == 3
    assert (graph.timeout, graph.callbacks) == (timedelta(minutes=1), ("failed",))
    assert graph.params["n"].constraints == {"type": "integer"}
    top = graph.task("top")
    assert (top.pool, top.pool_slots, top.start_date) == ("db", 2, datetime(2026, 2, 1, tzinfo=UTC))
    assert graph.task("right").start_date is None
    assert [task.task_id for task in graph.tasks if task.has_callbacks] == ["left"]

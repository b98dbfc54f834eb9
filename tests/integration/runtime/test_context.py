"""The objects of the context, against the names that `tests/oracle/context.json` records."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.bench import NOON, PRELUDE
from tidegate.testing import Simulation

NAMES = json.loads((Path(__file__).parents[2] / "oracle/context.json").read_text())

DAGS = """
import asyncio, json
from airflow.models import DagRun
from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance
from tidegate.errors import TidegateError

rows, report = Asset("rows"), Asset("report")

def seen(context, ask):
    try:
        return eval(ask, globals() | context)
    except TidegateError as error:
        return f"refused: {error}"

def alert(context):
    ended = context["ti"].get_dagrun().get_task_instances(state=["failed", "success"])
    context["ti"].xcom_push("ended", [(each.task_id, each.state) for each in ended])
    context["ti"].xcom_push("read", [str(seen(context, ask)) for ask in (
        "ti.dag_run.run_id", "ti.duration", "ti.max_tries", "dag.owner", "task.label",
        "dag_run.consumed_asset_events", "ti.log_url[:7]", "ti.execution_date.day",
    )])

with DAG("producer", "For the tests", default_args={"owner": "kim"}):
    @task(outlets=[rows])
    def produce():
        return "produced"

    @task
    def each(n):
        if n == 1:
            raise AirflowSkipException

    @task(owner="lee", on_failure_callback=alert)
    def fails(dag_run):
        assert dag_run.conf.get("ok")

    with TaskGroup("late"):
        last = task(lambda: 1, task_id="last")()
    each.expand(n=[0, 1])
    produce() >> fails() >> last

with DAG("consumer", schedule=rows):
    @task(inlets=[rows], outlets=[report])
    def look(names, **context):
        event = context["inlet_events"][rows][-1]
        things = context | {
            "inlet_history": context["inlet_events"][rows],
            "inlet_event": event,
            "triggering_event": context["triggering_asset_events"][rows][0],
            "source_task_instance": event.source_task_instance,
            "outlet_event": context["outlet_events"][report],
        }
        return [key for key in names.pop("keys") if key not in context] + [
            f"{thing}.{name}"
            for thing in names for name in names[thing] if not hasattr(things[thing], name)
        ]

    look(json.loads(os.environ["NAMES"]))

with DAG("asker", schedule="@daily", start_date=datetime(2027, 1, 1)):
    with TaskGroup("group"):
        @task(inlets=[rows])
        def ask(**context):
            return seen(context, context["conf"]["ask"])
        ask()
"""


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    (project / "dags").mkdir()
    # What the module of macros imports for its own annotations.
    incidental = ("Any", "TYPE_CHECKING", "annotations")
    names = NAMES | {"macros": [name for name in NAMES["macros"] if name not in incidental]}
    source = DAGS.replace('os.environ["NAMES"]', repr(json.dumps(names)))
    (project / "dags/dags.py").write_text(PRELUDE + source)
    simulation = Simulation(project, run_tasks=True)
    simulation.trigger("producer", logical_date=NOON)
    later = NOON + timedelta(days=1)
    simulation.trigger("producer", logical_date=later, conf={"ok": True})
    return simulation


def test_every_public_name_of_airflow_is_there(simulation):
    run = simulation.runs("consumer")[0]
    assert run.xcoms["look"].get("return_value") == [], run.task_errors


def test_a_failure_callback_sees_the_instances_of_its_run_and_its_own_failure(simulation):
    xcoms = simulation.runs("producer")[0].xcoms["fails"]
    assert xcoms["read"] == ["manual__1", "0.0", "0", "kim, lee", "fails", "[]", "http://", "2"]
    ended = xcoms["ended"]
    assert {("produce", "success"), ("fails", "failed")} <= set(ended)
    assert "late.last" not in dict(ended)


BAD = "DagRun.find('producer', 'manual__1')[0]"
GOOD = "DagRun.find('producer', state='success')[0]"
EVENT = "inlet_events[rows][0]"
STATES_OF_BAD = {
    "produce": "success",
    "each_0": "success",
    "each_1": "skipped",
    "fails": "failed",
    "late.last": "upstream_failed",
}


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        ("ti.dag_run is dag_run is ti.get_dagrun()", True),
        ("dag_run.get_task_instance('group.ask') is ti", True),
        ("dag_run.run_type.value, dag_run.clear_number", ("manual", 0)),
        ("json.loads(dag_run.model_dump_json())['run_type']", "manual"),
        ("ti.model_dump(include={'state', 'try_number'})", {"state": "running", "try_number": 1}),
        (
            "ti.get_task_states('producer', run_ids=['manual__1', 'gone'])",
            {"manual__1": STATES_OF_BAD},
        ),
        (
            "ti.get_task_states('producer', task_group_id='late')",
            {"manual__1": {"late.last": "upstream_failed"}, "manual__2": {"late.last": "success"}},
        ),
        ("RuntimeTaskInstance.get_ti_count('producer', task_ids=['each'], states=['skipped'])", 2),
        ("ti.get_ti_count('producer', map_index=0, run_ids=['manual__2'])", 1),
        (f"ti.get_dr_count('producer', logical_dates=[{BAD}.logical_date])", 1),
        ("ti.get_dr_count('producer'), ti.get_dr_count('producer', states=['failed'])", (2, 1)),
        ("ti.get_dagrun_state('producer', 'manual__1')", "failed"),
        ("ti.get_dagrun_state('producer', 'gone')", "refused: DAG producer has no run gone."),
        ("len(ti.get_task_breadcrumbs('producer', 'manual__1'))", 5),
        ("ti.get_dag('producer').is_paused, ti.get_dag('producer').owners", (False, "kim, lee")),
        ("ti.get_previous_dagrun(), ti.get_previous_ti()", (None, None)),
        (f"{GOOD}.get_previous_dagrun().run_id", "manual__1"),
        (f"{GOOD}.get_previous_dagrun('success')", None),
        (f"{GOOD}.get_task_instance('fails').get_previous_ti('failed').run_id", "manual__1"),
        (f"{BAD}.get_task_instance('produce').xcom_pull()", "produced"),
        (
            f"{BAD}.get_task_instance('fails').log_url.split('#')[1][:29]",
            "/dags/producer/runs/manual__1",
        ),
        (f"{EVENT}.source_task_instance.xcom_pull()", "produced"),
        (f"[run.dag_id for run in {EVENT}.created_dagruns]", ["consumer"]),
        (f"{EVENT}.created_dagruns[0].consumed_asset_events[0].source_run_id", "manual__1"),
        (f"json.loads({EVENT}.model_dump_json())['asset']['name']", "rows"),
        ("asyncio.run(ti.axcom_pull('produce', 'producer', run_id='manual__1'))", "produced"),
        ("task.label, task.is_mapped, task.has_on_failure_callback", ("ask", False, False)),
        ("dag.owner, dag.relative_fileloc", ("airflow", "dags.py")),
        ("dag.timetable.summary, list(dag.task_group.children)", ("0 0 * * *", ["group"])),
        ("macros.yaml.safe_load('a: 1')", {"a": 1}),
        ("dag.cli()", "refused: cli() is not supported. Airflow's web server"),
    ],
)
def test_a_task_gets_its_answer(simulation, ask, expected):
    run = simulation.trigger("asker", conf={"ask": ask})
    assert run.state == "success", run.task_errors
    found = run.xcoms["group.ask"].get("return_value")
    assert found.startswith(expected) if "refused" in str(expected) else found == expected


def test_a_column_of_airflows_database_fails_with_advice(simulation):
    error = simulation.trigger("asker", conf={"ask": "ti.set_state(0)"}).task_errors["group.ask"]
    assert "set_state is not supported on a TaskInstance" in error and "HTTP API" in error

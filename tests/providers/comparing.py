"""Runs a folder's project on `tidegate dev`, and compares it with the folder's expected.json."""

import json
import shutil
from contextlib import contextmanager

from tests.e2e.harness import running_dev, tidegate
from tests.providers.outside import outside_services
from tests.providers.results import entry, name_of
from tidegate.errors import NotFound
from tidegate_cli.client.api import route

CONNECTION = "AIRFLOW_CONN_"
DAY = "2026-01-02T00:00:00Z"


def expected_in(folder):
    return json.loads((folder / "expected.json").read_bytes())


@contextmanager
def deployed(folder, project):
    """`project` may have files already, which are deployed too."""
    shutil.copytree(folder / "project", project, dirs_exist_ok=True)
    with outside_services(folder) as variables:
        connections = {
            name.removeprefix(CONNECTION).lower(): json.loads(variables.pop(name))
            for name in list(variables)
            if name.startswith(CONNECTION)
        }
        (project / "connections.json").write_text(json.dumps(connections))
        with (project / "tidegate.toml").open("a") as settings:
            # Each worker imports the providers, so more would only be slower.
            print("max_workers = 3\n[profiles.default.environment]", file=settings)
            for name, value in variables.items():
                print(name, "=", json.dumps(value), file=settings)
        with running_dev(project, "--no-sweep") as dev:
            stored = tidegate("connections", "import", "connections.json", cwd=project)
            assert stored.returncode == 0, stored.stderr
            yield dev.stack


def start_chosen(request, stack):
    """The DAGs of the tests that were chosen start together, so that their waits overlap."""
    items = (item for item in request.session.items if item.module is request.module)
    chosen = (item.callspec.params["dag_id"] for item in items if hasattr(item, "callspec"))
    return {dag_id: stack.trigger(dag_id, logical_date=DAY) for dag_id in chosen}


def results_of(stack, run):
    """In the form of expected.json, and the tasks' errors."""
    instances = stack.of_run(stack.wait_for_end(run, 600), "taskInstances")["task_instances"]
    named = {name_of(each["task_id"], each["map_index"]): each for each in instances}
    errors = {name: each["error"] for name, each in named.items() if each["error"]}
    return {name: _result(stack, each) for name, each in named.items()}, errors


def _result(stack, instance):
    dag_id, task_id = instance["dag_id"], instance["task_id"]
    task = route("dags", dag_id, "dagRuns", instance["dag_run_id"], "taskInstances", task_id)
    try:
        xcom = stack.api.get(f"{task}/xcomEntries/return_value", map_index=instance["map_index"])
    except NotFound:
        xcom = {"value": None}
    return entry(dag_id, task_id, instance["state"], xcom["value"])

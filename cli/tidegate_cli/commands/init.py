"""`tidegate init`"""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from tidegate.errors import AlreadyExists, Refused
from tidegate_cli.arguments import options
from tidegate_cli.terminal import output

_SETTINGS = """\
# Changing the name makes a new, empty stack.
stack = "{stack}"

# For DAGs that name no zone.
timezone = "UTC"
"""
_FROM_AIRFLOW = """
# Schedules, defaults and names are those of Airflow {version}.
schedule_semantics = "airflow{version}"

# Airflow still runs these DAGs. `tidegate dags take-over` moves each one here.
start_paused = true
"""
_IGNORED = "__pycache__/\n.tidegate/\n.venv/\ncdk.out/\nnode_modules/\n"
_DAGS = '''\
"""Two DAGs joined by an asset: when count_orders has counted a day, report_orders runs."""

from datetime import datetime

from tidegate import Asset, dag, task

orders = Asset("orders")


@dag(schedule="@daily", start_date=datetime(2026, 1, 1))
def count_orders():
    @task(outlets=[orders])
    def count(dag_run, outlet_events):
        day = dag_run.run_after.date()
        outlet_events[orders].extra = {"day": day.isoformat(), "orders": 100 + day.day}

    count()


@dag(schedule=orders)
def report_orders():
    @task
    def report(triggering_asset_events):
        for event in triggering_asset_events[orders]:
            print(f"{event.extra.get('day')}: {event.extra.get('orders')} orders")

    report()


count_orders()
report_orders()
'''
_NEXT_STEPS = (
    ("tidegate dev", "runs it on this machine"),
    ("tidegate dags trigger count_orders --wait", "starts a run, from a second terminal"),
    ("npx cdk deploy", "deploys it to AWS"),
)
_NEXT_STEPS_OF_A_HOME = (
    ("tidegate check", "says what each DAG file still needs"),
    ("tidegate dev", "runs them on this machine"),
    ("npx cdk deploy", "deploys them to AWS"),
)


def init(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="By default the current folder.", file_okay=False),
    ] = None,
    airflow: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=3,
            metavar="2|3",
            help="The folder is the home of an Airflow of this version.",
        ),
    ] = None,
    project: options.Project = Path(),
    as_json: options.Json = False,
) -> None:
    """Write a small working project, or make one of an Airflow home. No file is overwritten."""
    root = (project / (folder or "")).resolve()
    files = {
        "dags/orders.py": _DAGS,
        "tidegate.toml": _SETTINGS.format(stack=_stack_name(root)),
        "cdk.json": json.dumps({"app": _cdk_app(root)}, indent=2) + "\n",
        ".gitignore": _IGNORED,
    }
    has_dags = bool(airflow) or any((root / "dags").rglob("*.py"))
    if has_dags:
        del files["dags/orders.py"]
    if airflow:
        files["tidegate.toml"] += _FROM_AIRFLOW.format(version=airflow)
    if (root / ".gitignore").exists():
        # A new repository often has one, and it is no sign of a project.
        del files[".gitignore"]
    if taken := [name for name in files if os.path.lexists(root / name)]:
        raise AlreadyExists(
            f"{root} already has {', '.join(taken)}, so nothing was written: name another folder."
        )
    try:
        (root / "dags").mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (root / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise Refused(f"{error.filename} cannot be written: {error.strerror}.") from None
    if as_json:
        output.as_json({"project": str(root), "files": list(files)})
        return
    output.result(f"Wrote {', '.join(files)} in {root}. In that folder:\n")
    steps = _NEXT_STEPS_OF_A_HOME if has_dags else _NEXT_STEPS
    output.fields({f"  {command}": effect for command, effect in steps})


def _stack_name(root: Path) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", root.name.lower())[:24].strip("-")
    return name if name[:1].isalpha() else f"tidegate-{name}".strip("-")


def _cdk_app(root: Path) -> str:
    """This Python has Tidegate. One inside the project is named so that a clone finds it too."""
    python = Path(sys.executable)
    if python.is_relative_to(root):
        python = python.relative_to(root)
    # The CDK command line hands the string to the system's shell.
    quoted = shlex.quote(str(python)) if os.name == "posix" else f'"{python}"'
    return f"{quoted} -m tidegate_infra"

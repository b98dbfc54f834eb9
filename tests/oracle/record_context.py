"""Print `context.json`: the public names on what a real Airflow gives to a task.

AIRFLOW_HOME=$(mktemp -d) /path/to/airflow/bin/python tests/oracle/record_context.py OUT.json
"""

import json
import os
import subprocess
import sys
from pathlib import Path

DAGS = """
import json, os
from datetime import datetime
import pydantic
from airflow.sdk import DAG, Asset, task
from airflow.sdk.execution_time import comms, macros

def public(thing):
    names = {*dir(thing), *getattr(thing, "model_fields", ())}
    if isinstance(thing, pydantic.BaseModel) or hasattr(thing, "model_fields"):
        names -= {*dir(pydantic.BaseModel)} - {"model_dump", "model_dump_json"}
    return sorted(name for name in names if not name.startswith("_"))

rows = Asset("rows")
with DAG("probe", start_date=datetime(2026, 1, 1)):
    @task(outlets=[rows])
    def produce(): ...

    @task(inlets=[rows], outlets=[Asset("report")])
    def look(**context):
        event = context["inlet_events"][rows][-1]
        things = {name: context[name] for name in (
            "ti", "dag_run", "dag", "task", "inlet_events", "outlet_events",
            "triggering_asset_events", "task_state_store", "asset_state_store",
        )} | {
            "macros": macros,
            "inlet_history": context["inlet_events"][rows],
            "inlet_event": event,
            "triggering_event": comms.AssetEventDagRunReferenceResult,
            "source_task_instance": event.source_task_instance,
            "outlet_event": context["outlet_events"][Asset("report")],
        }
        found = {name: public(thing) for name, thing in things.items()} | {"keys": sorted(context)}
        json.dump(found, open(os.environ["RECORDING"], "w"))

    produce() >> look()
"""

if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    folder = Path(os.environ["AIRFLOW_HOME"], "dags")
    folder.mkdir()
    (folder / "probe.py").write_text(DAGS)
    environment = os.environ | {"AIRFLOW__CORE__LOAD_EXAMPLES": "False", "RECORDING": str(out)}
    for command in ("db migrate", "dags reserialize", "dags test probe 2026-01-02"):
        airflow = [sys.executable, "-m", "airflow", *command.split()]
        subprocess.run(airflow, env=environment, check=True)
    lines = (f" {json.dumps(k)}: {json.dumps(v)}" for k, v in json.loads(out.read_text()).items())
    out.write_text("{\n" + ",\n".join(lines) + "\n}\n")

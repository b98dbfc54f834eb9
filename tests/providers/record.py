"""Writes to expected.json what a real Airflow makes of the project's DAGs.

    python -m tests.providers.record AIRFLOW_PYTHON FOLDER [DAG_ID...]

FOLDER has the `project`, its `services.py` and expected.json.
AIRFLOW_PYTHON has Airflow 3.3.2 and the project's requirements.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def in_airflow(file, dag_ids):
    from airflow.dag_processing.dagbag import DagBag
    from airflow.models.xcom import XComModel
    from airflow.utils.db import initdb
    from airflow.utils.session import create_session

    from tests.providers.results import entry, name_of

    initdb()
    bag = DagBag()
    assert not bag.import_errors, bag.import_errors
    expected = json.loads(Path(file).read_bytes())
    for dag_id in dag_ids or sorted(bag.dags):
        run = bag.dags[dag_id].test()
        with create_session() as session:
            stored = session.query(XComModel).filter_by(dag_id=dag_id, key="return_value")
            returned = {(each.task_id, each.map_index): each.value for each in stored}
        expected[dag_id] = {
            name_of(ti.task_id, ti.map_index): entry(
                dag_id, ti.task_id, ti.state, returned.get((ti.task_id, ti.map_index))
            )
            for ti in run.get_task_instances()
        }
        text = json.dumps(expected, indent=1, sort_keys=True, ensure_ascii=False)
        Path(file).write_text(f"{text}\n")


def record(python, folder, dag_ids):
    from tests.providers.outside import outside_services
    from tidegate_cli.local import sandbox

    with outside_services(folder) as connections, tempfile.TemporaryDirectory() as home:
        environment = os.environ | connections
        sandbox.seal(environment, endpoint_url=None)
        environment |= {
            "AIRFLOW_HOME": home,
            "AIRFLOW__CORE__DAGS_FOLDER": str(folder / "project/dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "0",
        }
        call = f"in_airflow({str(folder / 'expected.json')!r}, {dag_ids})"
        code = f"from tests.providers.record import in_airflow; {call}"
        subprocess.run([python, "-c", code], env=environment, check=True)


if __name__ == "__main__":
    record(sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3:])

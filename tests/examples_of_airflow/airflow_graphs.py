"""Run by the Python of a real Airflow: writes the graphs that it makes of its own examples."""

import json
import sys
from pathlib import Path

import airflow
from airflow.dag_processing.dagbag import DagBag

FOLDERS = ("example_dags", "providers/standard/example_dags")

package = Path(airflow.__file__).parent
graphs = {}
for path in sorted(path for folder in FOLDERS for path in (package / folder).glob("*.py")):
    if dags := DagBag(dag_folder=path).dags:
        graphs[path.relative_to(package.parent).as_posix()] = {
            dag_id: {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}
            for dag_id, dag in dags.items()
        }
Path(sys.argv[1]).write_text(json.dumps(graphs), encoding="utf-8")

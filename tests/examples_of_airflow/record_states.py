"""For the Python of a real Airflow: the states in which its scheduler leaves its own examples.

python -m tests.examples_of_airflow.record_states STATES_JSON [EXAMPLE]

It adds the DAGs that are not there yet. Record example_outlet_event_extra first, by itself, since
another file gives its asset another name.
"""

import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from tests.examples_of_airflow.left_out import NOT_RUN
from tests.oracle import real_scheduler

# isort: split
import airflow
from airflow.dag_processing.dagbag import DagBag

FOLDERS = ("example_dags", "providers/standard/example_dags")
LOGICAL_DATE = datetime(2026, 3, 2, 12, tzinfo=UTC)

package, out = Path(airflow.__file__).parent, Path(sys.argv[1])
files = sorted(path for folder in FOLDERS for path in (package / folder).glob("*.py"))
wanted = sys.argv[2:] or {path.stem for path in files} - NOT_RUN
bags = [DagBag(dag_folder=path) for path in files if path.stem in wanted]
dags = [dag for bag in bags for dag in bag.dags.values()]
recorded = json.loads(out.read_text())["runs"] if out.exists() else {}


def write(dag_id, state):
    recorded[dag_id] = {"state": state, "states": real_scheduler.states(dag_id)}
    # Some branch on the day and the hour.
    now = datetime.now(UTC).isoformat(timespec="minutes")
    document = {"logical_date": LOGICAL_DATE.isoformat(), "recorded_at": now, "runs": recorded}
    out.write_text(json.dumps(document, indent=1, sort_keys=True) + "\n")


# One DAG triggers another.
for dag in dags:
    real_scheduler.register(dag)
triggerer = subprocess.Popen([sys.executable, "-m", "airflow", "triggerer", "--skip-serve-logs"])
try:
    real_scheduler.run_each((d for d in dags if d.dag_id not in recorded), write, LOGICAL_DATE)
finally:
    triggerer.terminate()

"""For the Python of a real Airflow: adds to each drawn graph what Airflow made of it.

python -m tests.oracle.mapped.record FIRST_SEED COUNT >> tests/oracle/mapped/graphs.jsonl
"""

import json
import sys

from tests.oracle import real_scheduler
from tests.oracle.mapped.build import build
from tests.oracle.mapped.generate import draw

first, count = map(int, sys.argv[1:])
graphs = {graph["dag_id"]: graph for graph in map(draw, range(first, first + count))}


def write(dag_id, state):
    found = {
        "states": real_scheduler.states(dag_id),
        "given": real_scheduler.xcoms(dag_id, "given"),
    }
    print(json.dumps(graphs[dag_id] | {"airflow": {"state": state, **found}}), flush=True)


real_scheduler.run_each((build(graph, max_active_tasks=1000) for graph in graphs.values()), write)

"""One DAG for each line of graphs.jsonl, which is copied beside this file."""

import json
from pathlib import Path

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowSkipException

DECORATORS = {"branch": task.branch, "stop": task.short_circuit}


def act(does, follow):
    if does == "fail":
        raise ValueError("failing on purpose")
    if does == "skip":
        raise AirflowSkipException
    if does == "branch":
        return follow
    return does != "stop"


for line in Path(__file__).with_name("graphs.jsonl").read_text().splitlines():
    graph = json.loads(line)
    with DAG(graph["dag_id"], schedule=None):
        made = {}
        for name, spec in graph["tasks"].items():
            decorate = DECORATORS.get(spec["does"], task)
            made[name] = decorate(act, task_id=name, trigger_rule=spec["rule"])(
                spec["does"], spec.get("follow")
            )
            for upstream in spec["upstream"]:
                made[upstream] >> made[name]

"""Writes expected.json. Run it with the Python of Airflow 2.11, in an empty AIRFLOW_HOME.

airflow db migrate && python -P tests/airflow2/record.py
"""

import json
from pathlib import Path

from airflow.models import DagBag
from airflow.utils.types import DagRunType

HERE = Path(__file__).parent


def values_of_second_tick(dag):
    """That of `weekdays` follows a weekend on which the clocks change."""
    tick = dag.next_dagrun_info(dag.next_dagrun_info(None).data_interval)
    run = dag.create_dagrun(
        state="running",
        run_type=DagRunType.SCHEDULED,
        execution_date=tick.logical_date,
        data_interval=tick.data_interval,
    )
    instance = run.get_task_instance("values")
    instance.task = dag.get_task("values")
    return instance.render_templates().op_args[0]


def main():
    bag = DagBag(str(HERE / "project/dags"), include_examples=False)
    assert not bag.import_errors, bag.import_errors
    dags = dict(sorted(bag.dags.items()))
    expected = {
        "graphs": {
            name: {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}
            for name, dag in dags.items()
        },
        "values": {
            n: values_of_second_tick(dag) for n, dag in dags.items() if dag.has_task("values")
        },
    }
    (HERE / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()

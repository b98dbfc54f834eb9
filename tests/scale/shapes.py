"""Projects with one large DAG. Its last task, `result`, returns how many did their share."""

from pathlib import Path

# Step Functions fails an execution that reaches this.
HISTORY_EVENTS = 25_000

_FILES = {
    "mapped": """
from airflow.sdk import DAG, task

with DAG("mapped"):
    numbers = task(lambda: list(range({size})), task_id="numbers")()
    copies = task(lambda number: number, task_id="copy").expand(number=numbers)
    task(lambda copies: sum(a == b for a, b in enumerate(copies)), task_id="result")(copies)
""",
    "chain": """
from airflow.sdk import DAG, task

with DAG("chain"):
    count = 0
    for name in [*(f"step_{{n}}" for n in range({size} - 1)), "result"]:
        count = task(lambda count: count + 1, task_id=name)(count)
""",
}
FULL_SIZES = {"mapped": 1_000, "chain": 2_000}


def write_project(project: Path, sizes: dict[str, int], max_workers: int) -> Path:
    (project / "dags").mkdir(parents=True)
    (project / "tidegate.toml").write_text(f'stack = "large"\nmax_workers = {max_workers}\n')
    for shape, size in sizes.items():
        (project / "dags" / f"{shape}.py").write_text(_FILES[shape].format(size=size))
    return project

from textwrap import dedent

from tidegate.loading import load_project
from tidegate.settings import Settings

IMPORTS = "from airflow.sdk import *\n"


def write(folder, files):
    """Line 1 of each is the first line that has text."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")


def load(project, files, settings=None, **options):
    """Writes the files under dags/."""
    write(project / "dags", files)
    return load_project(project, settings or Settings(), **options)


def one_task_dag(dag_id, dag_arguments="", task_arguments=""):
    """The DAG is on line 2, and its task on line 3."""
    return (
        f"{IMPORTS}with DAG({dag_id!r}, {dag_arguments}):\n"
        f"    task(lambda: 1, task_id='t', {task_arguments})()\n"
    )

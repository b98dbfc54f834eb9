"""A real Airflow, installed once under .tidegate/. The first run needs the package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tidegate.model.codec import digest

PINNED = (
    "apache-airflow==3.3.2",
    "apache-airflow-core==3.3.2",
    "apache-airflow-task-sdk==1.3.2",
    "apache-airflow-providers-standard==1.22.1",
)
SCRIPT = Path(__file__).with_name("airflow_graphs.py")


@pytest.fixture(scope="session")
def airflow(pytestconfig, tmp_path_factory):
    """Its site-packages, and by example file the upstream tasks of each task of each DAG."""
    version = digest(repr((PINNED, sys.version)).encode() + SCRIPT.read_bytes())[:12]
    folder = pytestconfig.rootpath / ".tidegate" / f"airflow-{version}"
    python, graphs = folder / "bin" / "python", folder / "graphs.json"
    if not graphs.exists():
        uv = find_uv_bin()
        subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
        subprocess.run([uv, "pip", "install", "-q", "-p", python, *PINNED], check=True)
        home = {"AIRFLOW_HOME": str(tmp_path_factory.mktemp("airflow"))}
        subprocess.run([python, "-P", SCRIPT, graphs], env=os.environ | home, check=True)
    [packages] = folder.glob("lib/*/site-packages")
    return packages, json.loads(graphs.read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def projects(airflow, tmp_path_factory):
    """By the name of each example file: a project that has it alone, and Airflow's graphs of it."""
    packages, graphs = airflow
    made = {}
    for file, expected in graphs.items():
        source, project = packages / file, tmp_path_factory.mktemp("example")
        (project / "dags").mkdir()
        shutil.copy(source, project / "dags")
        if source.with_name("sql").is_dir():
            shutil.copytree(source.with_name("sql"), project / "dags" / "sql")
        made[source.stem] = project, expected
    return made

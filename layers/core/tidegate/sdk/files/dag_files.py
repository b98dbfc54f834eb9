"""Finds the DAGs that imported files have defined, for the loader and for a worker."""

import os
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from tidegate.sdk.configuration.options import is_from_airflow
from tidegate.sdk.definitions import Definitions
from tidegate.sdk.graph.dag import DAG


def defined_dags(dag_files: Container[str], definitions: Definitions) -> list[tuple[Path, DAG]]:
    """Each DAG with the one of these paths whose import creates it, unless that import failed."""
    found: dict[object, tuple[Path, DAG]] = {}
    for path, dag, namespace in _made_by(dag_files, definitions):
        if (dag.auto_register and dag.is_announced) or any(v is dag for v in namespace.values()):
            # Whichever helper made it, its templates lie beside this file.
            dag.fileloc = path
            # Airflow keeps one of a file's equal DAGs, as when a @dag function is called twice.
            same = (path, dag.dag_id, dag.defined_at, *dag.task_dict)
            found[same if is_from_airflow() else id(dag)] = Path(path), dag
        elif dag.auto_register:
            message = (
                f"DAG {dag.dag_id} is left out, as it is in Airflow: no `with` block opens it, and "
                "no variable at the top of the DAG file holds it."
            )
            definitions.warnings.append((dag.defined_at, message))
    return list(found.values())


def _made_by(
    dag_files: Container[str], definitions: Definitions
) -> Iterator[tuple[str, DAG, dict[str, Any]]]:
    # A file runs twice if it is imported both as `sales` and as `dags.sales`.
    first: dict[str, dict[str, Any]] = {}
    for dag, modules in definitions.dags:
        for namespace in modules:
            path = os.path.normpath(namespace.get("__file__") or "")
            if path in dag_files:
                module = sys.modules.get(namespace["__name__"])
                imported = getattr(module, "__dict__", None) is namespace
                if imported and first.setdefault(path, namespace) is namespace:
                    yield path, dag, namespace
                break

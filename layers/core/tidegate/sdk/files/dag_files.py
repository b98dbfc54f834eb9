"""Finds the DAGs that imported files have defined, for the loader and for a worker."""

import os
import sys
from collections.abc import Container
from pathlib import Path
from typing import Any

from tidegate.sdk.definitions import Definitions
from tidegate.sdk.graph.dag import DAG


def defined_dags(dag_files: Container[str], definitions: Definitions) -> list[tuple[Path, DAG]]:
    """Each DAG with the one of these paths whose import creates it, unless that import failed."""
    found = []
    # A file runs twice if it is imported both as `sales` and as `dags.sales`.
    first: dict[str, dict[str, Any]] = {}
    for dag, modules in definitions.dags:
        for namespace in modules:
            path = os.path.normpath(namespace.get("__file__") or "")
            if path in dag_files:
                module = sys.modules.get(namespace["__name__"])
                imported = getattr(module, "__dict__", None) is namespace
                counts = imported and first.setdefault(path, namespace) is namespace
                if counts and (dag.auto_register or any(v is dag for v in namespace.values())):
                    found.append((Path(path), dag))
                break
    return found

"""Imports a DAG file, in the same way for the loader and for a worker."""

import importlib.util
import os
import re
import sys
from pathlib import Path
from types import ModuleType

from tidegate.sdk.definitions import Definitions
from tidegate.sdk.graph.dag import DAG


def import_dag_file(root: Path, file: str) -> None:
    """Once only, even if another DAG file has imported it. `root` must be on the path."""
    parts = file.removesuffix(".py").removesuffix("/__init__").split("/")
    if _importable(root, parts):
        importlib.import_module(".".join(parts))
        return
    name = "dag_file_" + re.sub(r"[^A-Za-z0-9]", lambda odd: f"_{ord(odd[0]):x}_", file)
    if name in sys.modules:
        return
    spec = importlib.util.spec_from_file_location(name, root / file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise


def _importable(root: Path, parts: list[str]) -> bool:
    """False for `my-dag.py`, and for `email.py`, whose name the standard library has taken."""
    if not all(part.isidentifier() for part in parts) or parts[0] == "__main__":
        return False
    spec = importlib.util.find_spec(parts[0])
    if spec is None:
        return False
    if len(parts) == 1 and (root / f"{parts[0]}.py").exists():
        return spec.origin == str(root / f"{parts[0]}.py")
    return str(root / parts[0]) in (spec.submodule_search_locations or ())


def lies_under(root: Path, module: ModuleType) -> bool:
    # By way of `__dict__`, since a lazy module answers any other attribute by importing.
    namespace = getattr(module, "__dict__", {})
    places = [namespace.get("__file__") or "", *(namespace.get("__path__") or ())]
    return any(str(place).startswith(f"{root}{os.sep}") for place in places)


def defined_dags(root: Path, definitions: Definitions) -> list[tuple[str, DAG]]:
    """Each DAG with the file whose import creates it, unless that import failed."""
    found = []
    for dag, modules in definitions.dags:
        for namespace in modules:
            path = Path(namespace.get("__file__") or "")
            if path.is_relative_to(root):
                module = sys.modules.get(namespace["__name__"])
                imported = getattr(module, "__dict__", None) is namespace
                if imported and (dag.auto_register or any(v is dag for v in namespace.values())):
                    found.append((path.relative_to(root).as_posix(), dag))
                break
    return found

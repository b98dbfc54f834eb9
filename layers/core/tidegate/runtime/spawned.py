"""What `multiprocessing` runs first in a new interpreter that a task spawns.

It would run the worker's own program again. This lets the interpreter import the task's code.
"""

import json
import os
import sys
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from tidegate.airflow_compat import airflow_names
from tidegate.sdk.home.folders import Home
from tidegate.sdk.home.importing import import_file

_VARIABLE = "TIDEGATE_DAG_FILE"


def become_main() -> None:
    sys.modules["__main__"].__spec__ = ModuleSpec(__name__, None)


def lead_to(home: Home, path: Path, module: ModuleType) -> None:
    """No `import` finds a file such as `my-dag.py`, so that one is named too."""
    by_path = module.__name__.startswith("dag_file_")
    os.environ[_VARIABLE] = json.dumps([str(home.root), str(path) if by_path else None])


if __name__ == "__mp_main__":
    for_life = ExitStack()
    for_life.enter_context(airflow_names())
    root, file = json.loads(os.environ.get(_VARIABLE, "[null, null]"))
    if root:
        shipped = Home.unpacked_in(Path(root))
        for_life.enter_context(shipped.entered())
        if file:
            import_file(shipped, Path(file))

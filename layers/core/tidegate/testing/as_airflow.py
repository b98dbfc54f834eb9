"""Makes this process look to a team's tests as it did with Airflow installed."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from tidegate.airflow_compat import airflow_names
from tidegate.loading.folder import home_of
from tidegate.memory.vault import MemoryVault
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.secrets.lookup import reading_from
from tidegate.settings import DEFAULT_PROFILE, load_settings
from tidegate.testing.dag_bag import DagBag
from tidegate.testing.deployment import environment

# Only tests have these. In DAG code they would reach for Airflow's database or its scheduler.
_FOR_TESTS: dict[str, dict[str, object]] = {
    "airflow.models": {"DagBag": DagBag},
    "airflow.models.dagbag": {"DagBag": DagBag},
    "airflow.dag_processing": {},
    "airflow.dag_processing.dagbag": {"DagBag": DagBag, "BundleDagBag": DagBag},
    "airflow.utils.dag_cycle_tester": dict.fromkeys(("check_cycle", "test_cycle"), DAG.check_cycle),
}


@contextmanager
def as_airflow(project: Path) -> Iterator[None]:
    """Inside, `airflow` and the project's folders can be imported, and variables can be set."""
    settings = load_settings(project)
    with ExitStack() as inside:
        if (project / settings.dags_folder).is_dir():
            profile = settings.profiles[DEFAULT_PROFILE].environment
            inside.enter_context(environment({n: profile[n] for n in profile.keys() - os.environ}))
            inside.enter_context(home_of(project, settings).entered())
        inside.enter_context(airflow_names())
        inside.enter_context(reading_from(MemoryVault()))
        for name, offered in _FOR_TESTS.items():
            vars(_module(name)).update(offered)
        yield


def _module(name: str) -> ModuleType:
    if name in sys.modules or find_spec(name):
        return import_module(name)
    package, _, inner = name.rpartition(".")
    module = sys.modules[name] = ModuleType(name)
    module.__path__ = []
    setattr(sys.modules[package], inner, module)
    return module

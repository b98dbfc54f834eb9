"""Makes this process look to a team's tests as it did with Airflow installed."""

import logging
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
from tidegate.sdk.secrets.lookup import reading_from
from tidegate.settings import DEFAULT_PROFILE, load_settings
from tidegate.testing.dag_bag import DagBag, list_py_file_paths
from tidegate.testing.deployment import environment


def _prepare_no_database(*_args: object, **_kwargs: object) -> None:
    """A `conftest.py` makes Airflow's database, though most of its tests never ask it anything."""


# Only tests have these. In DAG code they would reach for Airflow's database or its scheduler.
_FOR_TESTS: dict[str, dict[str, object]] = {
    "airflow.models": {"DagBag": DagBag},
    "airflow.models.dagbag": {"DagBag": DagBag},
    "airflow.dag_processing": {},
    "airflow.dag_processing.dagbag": {"DagBag": DagBag, "BundleDagBag": DagBag},
    "airflow.utils.db": dict.fromkeys(("initdb", "resetdb", "upgradedb"), _prepare_no_database),
    "airflow.utils.file": {"list_py_file_paths": list_py_file_paths},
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
        # As in Airflow, so that `caplog` has what operators and hooks log.
        log = logging.getLogger("airflow")
        inside.callback(log.setLevel, log.level)
        log.setLevel(logging.INFO)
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

"""Every import path of a real Airflow 2.11 and 3.3, which the first run installs."""

import importlib

import pytest

from tests.airflow_paths.surveying import AIRFLOW2, AIRFLOW3, real_paths
from tidegate.airflow_compat import airflow_names

pytestmark = pytest.mark.slow


def fault_of(module, name=None):
    """A path into a provider is right if it names the package to install, or a successor."""
    try:
        found = importlib.import_module(module)
        if name:
            getattr(found, name)
    except (ImportError, AttributeError) as error:
        if "apache-airflow-providers-" not in str(error) and not _lacks_a_library(error):
            return f"{module}.{name}: {error}"
    return None


def _lacks_a_library(error):
    """Those that come with any provider are not in Tidegate's own environment."""
    return isinstance(error, ModuleNotFoundError) and error.name in ("fsspec", "upath", "yaml")


@pytest.mark.parametrize("release", [AIRFLOW2, AIRFLOW3], ids=["2.11", "3.3"])
def test_every_path_of_a_real_airflow_resolves(release):
    real = real_paths(release)
    paths = [path.rsplit(".", 1) for thing in real["things"] for path in thing]

    with airflow_names():
        faults = [fault_of(module) for module in (*real["modules"], *real["unlisted"])]
        faults += [fault_of(*path) for path in paths]

    assert len(paths) > 3_000
    assert list(filter(None, faults)) == []

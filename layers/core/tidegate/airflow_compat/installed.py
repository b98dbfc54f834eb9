"""Which provider packages are on the import path, found without importing any."""

import re
import sys
from importlib.machinery import all_suffixes
from pathlib import Path

PROVIDERS = "airflow.providers"
# The providers of these have a name of two parts, such as `common.sql`.
_FAMILIES = {"apache", "atlassian", "cncf", "common", "dbt", "ibm", "microsoft"}


def provider_folders() -> list[str]:
    folders = (Path(entry, "airflow", "providers") for entry in dict.fromkeys(sys.path))
    return [str(folder) for folder in folders if folder.is_dir()]


def provider_of(module: str) -> str | None:
    """Such as `common.sql`. None for Airflow's core and its standard provider, which are ours."""
    if not module.startswith(f"{PROVIDERS}."):
        return None
    parts = module.split(".")[2:]
    return None if parts[0] == "standard" else ".".join(parts[: 2 if parts[0] in _FAMILIES else 1])


def is_family(module: str) -> bool:
    return module.removeprefix(f"{PROVIDERS}.") in _FAMILIES


def distribution_of(provider: str) -> str:
    return "apache-airflow-providers-" + provider.replace(".", "-").replace("_", "-")


def is_installed(module: str) -> bool:
    """Whether a provider's wheel has this module or package."""
    if not provider_of(module):
        return False
    paths = (Path(folder, *module.split(".")[2:]) for folder in provider_folders())
    return any(
        path.is_dir() or any(path.with_suffix(suffix).is_file() for suffix in all_suffixes())
        for path in paths
    )


def mentions(module: str, name: str) -> bool:
    """Whether the source of a provider's module has this word."""
    files = (
        Path(folder, *module.split(".")[2:]).with_suffix(".py") for folder in provider_folders()
    )
    source = next((file.read_text(encoding="utf-8") for file in files if file.is_file()), name)
    return bool(re.search(rf"\b{name}\b", source))

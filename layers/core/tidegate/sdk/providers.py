"""What the installed provider packages offer, as their entry points tell."""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

from tidegate.errors import Refused

_ENTRY_POINTS = "apache_airflow_provider"
# For the kinds whose provider is not named after them.
_HOMES = {
    "amazon": "aws athena chime emr redshift s3 s3a s3n",
    "apache-spark": "pyspark spark spark_connect spark_jdbc spark_sql",
    "cncf-kubernetes": "kubernetes kubernetes_cmd",
    "common-sql": "analytics sql",
    "dbt-cloud": "dbt_cloud",
    "google": "gcpbigquery gcpcloudsql gcpssh gcs google_ads google_cloud_platform gs",
    "http": "https",
    "microsoft-azure": "abfs abfss adl adls azure azure_cosmos azure_data_factory msgraph wasb",
    "microsoft-mssql": "mssql",
    "sftp": "sftp_sensor",
    "slack": "slackwebhook",
    "snowflake": "snowpark",
}


class ProviderInfo(NamedTuple):
    version: str
    # What its `get_provider_info` returns.
    data: dict[str, Any]


def is_providers(function: Callable[..., object]) -> bool:
    return function.__module__.startswith("airflow.providers.")


def installed_providers() -> dict[str, ProviderInfo]:
    """By the name of the package."""
    return _found_on(tuple(sys.path))


@cache
def _found_on(_path: tuple[str, ...]) -> dict[str, ProviderInfo]:
    from importlib.metadata import entry_points  # Slow to import.

    found: dict[str, ProviderInfo] = {}
    for point in entry_points(group=_ENTRY_POINTS):
        # The standard provider is ours, whatever is installed.
        if point.dist and not point.module.startswith("airflow.providers.standard."):
            data = point.load()()
            found.setdefault(data["package-name"], ProviderInfo(point.dist.version, data))
    return found


def offers(kind: str) -> Iterator[tuple[str, Any]]:
    """Such as the `connection-types`, each with the name of its package."""
    for package, provider in installed_providers().items():
        for offer in provider.data.get(kind) or ():
            yield package, offer


def hook_class(conn_type: str) -> Any:
    for _, offer in offers("connection-types"):
        if offer["connection-type"] == conn_type:
            return resolve_name(offer["hook-class-name"])
    raise Refused(f"No hook for connections of type {conn_type!r} is installed. {add(conn_type)}")


def task_decorator(name: str) -> Any:
    """None if no provider has `@task.NAME`."""
    paths = (offer["class-name"] for _, offer in offers("task-decorators") if offer["name"] == name)
    return next(map(resolve_name, paths), None)


def default_option(section: str, key: str) -> str | None:
    for provider in installed_providers().values():
        options = (provider.data.get("config") or {}).get(section, {}).get("options", {})
        if (default := options.get(key, {}).get("default")) is not None:
            return str(default)
    return None


def add(kind: str, extra: str = "") -> str:
    """The advice for a missing type of connection, file system or decorator."""
    provider = next((home for home, kinds in _HOMES.items() if kind in kinds.split()), kind)
    package = f"apache-airflow-providers-{provider.replace('_', '-')}{extra}"
    return f"Add this line to requirements.txt: {package}"

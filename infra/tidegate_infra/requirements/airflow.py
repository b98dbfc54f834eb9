"""What is left out because Tidegate stands in for Airflow, and what Airflow would have brought."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from tidegate_infra.requirements.listing import Line

_PROVIDER = "apache-airflow-providers-"

REPLACED = (
    *("tidegate", "apache-airflow", "apache-airflow-core", "apache-airflow-task-sdk"),
    # The standard operators are Tidegate's own, and the other only signs people in to Airflow.
    *(f"{_PROVIDER}standard", f"{_PROVIDER}fab"),
)

# Providers and plugins have it in their name. Its API's client does too, and needs none of it.
_BUILT_ON_AIRFLOW = re.compile(r"airflow(?!-client|$)|^(astronomer-.+|dag-factory|gusty)$")
# Providers import these and leave it to Airflow to declare them.
_UNDECLARED = (
    *("asgiref", "attrs", "cryptography", "deprecated", "dill", "fsspec", "httpx", "packaging"),
    *("psutil", "pyjwt", "python-slugify", "pytz", "pyyaml", "requests", "sqlalchemy", "tabulate"),
    *("tenacity", "typing-extensions", "universal-pathlib"),
)
# Airflow comes with these providers, so nobody lists them.
_PREINSTALLED = ("common-compat", "common-io", "common-sql", "smtp")
_PREINSTALLED_IN_AIRFLOW_2 = ("ftp", "http", "imap", "sqlite")
# Its operators defer unless the project says otherwise, and its triggers need this.
_FOR_WAITING = {f"{_PROVIDER}amazon": "aiobotocore>=2.5"}
# Unless a team's pins rule it out. It decides which botocore tasks get, and a later one calls
# Athena in a protocol that the emulator does not speak.
PREFERRED = ("aiobotocore==3.10.0",)

# An extra of Airflow's is the provider of that name, except for these.
_EXTRAS = {
    "aiobotocore": f"{_PROVIDER}amazon",
    "atlas": None,
    "aws": f"{_PROVIDER}amazon",
    "azure": f"{_PROVIDER}microsoft-azure",
    "cassandra": f"{_PROVIDER}apache-cassandra",
    "druid": f"{_PROVIDER}apache-druid",
    "gcp": f"{_PROVIDER}google",
    "gcp-api": f"{_PROVIDER}google",
    "hdfs": f"{_PROVIDER}apache-hdfs",
    "hive": f"{_PROVIDER}apache-hive",
    "kubernetes": f"{_PROVIDER}cncf-kubernetes",
    "mssql": f"{_PROVIDER}microsoft-mssql",
    "pandas": "pandas",
    "pinot": f"{_PROVIDER}apache-pinot",
    "polars": "polars",
    "s3": f"{_PROVIDER}amazon",
    "s3fs": f"{_PROVIDER}amazon[s3fs]",
    "sentry": "sentry-sdk",
    "spark": f"{_PROVIDER}apache-spark",
    "webhdfs": f"{_PROVIDER}apache-hdfs",
    "winrm": f"{_PROVIDER}microsoft-winrm",
} | dict.fromkeys(
    # Only Airflow's own processes use these.
    (
        *("all-core", "all-task-sdk", "amazon-aws-auth", "apache-atlas", "apache-webhdfs", "async"),
        *("celery", "cgroups", "cloudpickle", "crypto", "dask", "daskexecutor", "deprecated-api"),
        *("edge3", "fab", "github-enterprise", "google-auth", "graphviz", "gunicorn", "kerberos"),
        *("ldap", "leveldb", "memray", "otel", "password", "pydantic", "rabbitmq", "saml"),
        *("standard", "statsd", "uv", "virtualenv"),
    )
)


def without_airflow(lines: Collection[Line]) -> Iterator[Line]:
    """`apache-airflow[postgres]==2.10.5` becomes the Postgres provider."""
    for line in lines:
        if line.name not in REPLACED:
            yield line
        elif line.name == "apache-airflow":
            if "all" in line.extras:
                raise line.refused("apache-airflow[all] is too large. List the providers in use.")
            packages = (_EXTRAS.get(extra, _PROVIDER + extra) for extra in line.extras)
            yield from (replace(line, text=package) for package in packages if package)


def brought_by_airflow(names: Collection[str], *, airflow2: bool) -> list[str]:
    """What these packages expect to find beside them. Nothing, unless one builds on Airflow."""
    if not any(_BUILT_ON_AIRFLOW.search(name) for name in names):
        return []
    providers = _PREINSTALLED + (_PREINSTALLED_IN_AIRFLOW_2 if airflow2 else ())
    waiting = [package for provider, package in _FOR_WAITING.items() if provider in names]
    return [*waiting, *(_PROVIDER + name for name in providers), *_UNDECLARED]

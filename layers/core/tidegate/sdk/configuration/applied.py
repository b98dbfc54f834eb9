"""The options that are defaults for the arguments of DAGs and tasks."""

from collections.abc import Callable, Mapping
from typing import Any

from tidegate.sdk.configuration.conf import conf
from tidegate.sdk.configuration.options import given_option

# By argument: how to read the option, and its name.
_Defaults = Mapping[str, tuple[Callable[[str, str], Any], str]]

_OF_DAGS: _Defaults = {
    "catchup": (conf.getboolean, "scheduler.catchup_by_default"),
    "max_active_runs": (conf.getint, "core.max_active_runs_per_dag"),
    "max_active_tasks": (conf.getint, "core.max_active_tasks_per_dag"),
    "max_consecutive_failed_dag_runs": (
        conf.getint,
        "core.max_consecutive_failed_dag_runs_per_dag",
    ),
}
_OF_TASKS: _Defaults = {
    "email_on_failure": (conf.getboolean, "email.default_email_on_failure"),
    "email_on_retry": (conf.getboolean, "email.default_email_on_retry"),
    "execution_timeout": (conf.gettimedelta, "core.default_task_execution_timeout"),
    "ignore_first_depends_on_past": (
        conf.getboolean,
        "scheduler.ignore_first_depends_on_past_by_default",
    ),
    "owner": (conf.get, "operators.default_owner"),
    "retries": (conf.getint, "core.default_task_retries"),
    "retry_delay": (conf.gettimedelta, "core.default_task_retry_delay"),
    "weight_rule": (conf.get, "core.default_task_weight_rule"),
}


def dag_defaults() -> dict[str, Any]:
    return _given(_OF_DAGS)


def task_defaults() -> dict[str, Any]:
    return _given(_OF_TASKS)


def _given(defaults: _Defaults) -> dict[str, Any]:
    return {
        argument: read(*name.split("."))
        for argument, (read, name) in defaults.items()
        if given_option(name)
    }

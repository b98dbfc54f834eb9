"""What Airflow has and Tidegate refuses, each with what to do instead."""

import difflib
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from tidegate.errors import Invalid
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.definitions import Location, caller, collected, refuse

Constructor = TypeVar("Constructor", bound=Callable[..., None])

_OR_AIRFLOW2 = 'or set schedule_semantics = "airflow2" in tidegate.toml.'
_PLAIN_PYTHON = "Remove it, or do the same in plain Python inside a @task."
_ADVICE = {
    "Give the DAG a deadline, or set dagrun_timeout or execution_timeout.": "sla sla_miss_callback",
    "Use one of the four references of DeadlineReference.": (
        "BaseDeadlineReference deadline_reference"
    ),
    "Use 'downstream', 'upstream' or 'absolute', with priority_weight.": (
        "weight_rule priority_strategy PriorityWeightStrategy"
    ),
    f"Use max_active_tis_per_dag=, {_OR_AIRFLOW2}": "task_concurrency",
    "Airflow's scheduler does not act on it either.": "wait_for_past_depends_before_skipping",
    "Remove it, and choose a profile with executor=.": "resources run_as_user",
    "Grant access with IAM policies.": ("access_control AssetAccessControl allowed_run_types"),
    f"Use schedule=, {_OR_AIRFLOW2}": "schedule_interval timetable",
    f"Use max_active_tasks=, {_OR_AIRFLOW2}": "concurrency",
    f"Use fail_fast=, {_OR_AIRFLOW2}": "fail_stop",
    f"Use logical_date=, {_OR_AIRFLOW2}": "execution_date",
    f"Use skip_on_exit_code=, {_OR_AIRFLOW2}": "skip_exit_code",
    f"Use use_task_logical_date=, {_OR_AIRFLOW2}": (
        "use_task_execution_date use_task_execution_day"
    ),
    f"Remove it, {_OR_AIRFLOW2}": "provide_context full_filepath",
    "Put the sub-DAG's tasks in a TaskGroup.": "subdag subdag_operator SubDagOperator",
    "Use HITLOperator or request_input, in airflow.providers.standard.operators.hitl.": "hitl",
    "Use @task.sensor, or for a job in AWS tidegate.sensors.AwsSensor.": ("sensors triggers"),
    "Use the callbacks of the DAG and its tasks.": "listeners",
    "Read the option with airflow.configuration.conf.": "configuration settings",
    "Airflow's web server and command line do not run here. Use the console or the HTTP API.": (
        "www api api_connexion api_fastapi auth cli security"
    ),
    "There is no Airflow database. Use the task's context, or the HTTP API.": (
        "session Session db engine models DagModel XCom Pool clear create_dagrun get_active_runs "
        "get_dagrun get_is_paused get_last_dagrun get_latest_execution_date get_num_active_runs "
        "get_task_instances get_dagruns_between get_num_task_instances has_dag_runs sync_to_db "
        "DagRun TaskInstance"
    ),
    "Run the DAG with dag.test(), or call the operator's execute().": "run",
    # These modules of `airflow.models` hold no table.
    _PLAIN_PYTHON: "abstractoperator baseoperator mappedoperator param taskmixin xcom_arg",
    "Remove it: large values go through S3 by themselves.": "BaseXCom",
    "Run tidegate check, which validates every DAG.": "validate_setup_teardown",
    "Read the task's return value through the HTTP API.": "add_result result",
    "Remove it. A run keeps its code, unless it is cleared with run_on_latest_version.": (
        "disable_bundle_versioning rerun_with_latest_version"
    ),
    "Do the work in a @task, with boto3 or the service's own client.": "providers hooks operators",
}
_INSTEAD = {name: advice for advice, names in _ADVICE.items() for name in names.split()}


def advice_on(name: str) -> str:
    """The most specific part of a dotted name chooses it."""
    advice = (_INSTEAD[part] for part in reversed(name.split(".")) if part in _INSTEAD)
    return next(advice, _PLAIN_PYTHON)


def not_supported(name: str, shown: str | None = None) -> str:
    return f"{shown or name} is not supported. {advice_on(name)}"


def refused_method(name: str) -> Callable[..., NoReturn]:
    def method(*_args: Any, **_kwargs: Any) -> NoReturn:
        raise Invalid(not_supported(name, f"{name}()"))

    return method


@dataclass(frozen=True)
class OtherArguments:
    """The arguments of an Airflow callable that Tidegate does not act on."""

    # These change only how Airflow displays things.
    cosmetic: Collection[str]
    # These are accepted while they are empty, or have the value given here, which asks for nothing.
    refused: Mapping[str, object]
    # These change no run's result, but a team may count on them, so each is a warning.
    ignored: Collection[str] = ()
    # These are accepted in a project for Airflow 2. They are renamed, or do nothing there either.
    of_airflow2: Collection[str] = ()

    def __contains__(self, name: str) -> bool:
        return self._accepts(name) or name in self.refused or name in self.ignored

    def _accepts(self, name: str) -> bool:
        return name in self.cosmetic or (name in self.of_airflow2 and is_airflow2())

    def shown_by(self, init: Constructor) -> Constructor:
        """DAG generators pass on only what a signature names, and drop the rest without a word."""
        signature = inspect.signature(init)
        *own, rest = signature.parameters.values()
        names = dict.fromkeys([*self.cosmetic, *self.refused, *self.ignored, *self.of_airflow2])
        others = (rest.replace(name=name, kind=rest.KEYWORD_ONLY, default=None) for name in names)
        vars(init).update(
            as_written=inspect.unwrap(init),
            __signature__=signature.replace(parameters=[*own, *others, rest]),
        )
        return init

    def check(
        self,
        owner: str,
        given: Mapping[str, Any],
        supported: Collection[str],
        location: Location | None = None,
    ) -> None:
        for name, value in given.items():
            if name in supported or self._accepts(name):
                continue
            if name in self.ignored:
                if value:
                    message = f"The argument {name} has no effect. {advice_on(name)}"
                    collected().warnings.append((location or caller(), message))
            elif name not in self.refused:
                nearest = difflib.get_close_matches(name, [*supported, *self.cosmetic], n=1)
                hint = f"Did you mean {nearest[0]}?" if nearest else "Remove it."
                refuse(
                    f"{owner} has no argument {name}. {_INSTEAD.get(name, hint)}", location, name
                )
            elif value and value != self.refused[name]:
                refuse(not_supported(name, f"The argument {name} of {owner}"), location, name)

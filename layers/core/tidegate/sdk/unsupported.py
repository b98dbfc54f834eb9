"""What Airflow has and Tidegate refuses, each with what to do instead."""

import difflib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from tidegate.errors import Invalid
from tidegate.sdk.definitions import Location, refuse

_ADVICE = {
    "Send the message from on_failure_callback, or subscribe to the stack's alert topic.": (
        "email smtp EmailOperator"
    ),
    "Set dagrun_timeout or execution_timeout, with an on_failure_callback.": (
        "sla sla_miss_callback deadline DeadlineAlert DeadlineReference BaseDeadlineReference "
        "deadline_reference AsyncCallback SyncCallback"
    ),
    "Use 'downstream', 'upstream' or 'absolute', with priority_weight.": (
        "weight_rule priority_strategy"
    ),
    "Use max_active_tis_per_dag=.": "task_concurrency",
    "Use depends_on_past=True, with max_active_runs=1.": (
        "wait_for_downstream wait_for_past_depends_before_skipping ignore_first_depends_on_past"
    ),
    "Remove it, and choose a profile with executor=.": "resources run_as_user",
    "Grant access with IAM policies.": ("access_control AssetAccessControl allowed_run_types"),
    "Use schedule=.": "schedule_interval timetable",
    "Use max_active_tasks=.": "concurrency",
    "Use fail_fast=.": "fail_stop",
    "Remove it: a task gets the context values that it names.": "provide_context",
    "Use a TaskGroup.": "subdag subdag_operator SubDagOperator",
    "Use @task, and list the packages in requirements.txt.": (
        "virtualenv external_python docker kubernetes kubernetes_cmd PythonVirtualenvOperator "
        "ExternalPythonOperator"
    ),
    "Use @task.branch, and list the packages in requirements.txt.": (
        "branch_virtualenv branch_external_python BranchPythonVirtualenvOperator "
        "BranchExternalPythonOperator"
    ),
    "Split the DAG there, and schedule the rest on an asset that the person posts to.": "hitl",
    "Use @task.sensor, or for a job in AWS tidegate.sensors.AwsSensor.": ("sensors triggers"),
    "Use the callbacks of the DAG and its tasks.": "listeners",
    "Read it from a Variable, or from the environment.": "configuration conf settings",
    "There is no Airflow database. Use the task's context, or the HTTP API.": (
        "session db DagBag DagModel XCom Pool dagbag"
    ),
    "Remove it: large values go through S3 by themselves.": "BaseXCom",
    "Keep the value in S3 from one run to the next.": (
        "task_state_store asset_state_store NEVER_EXPIRE ResumableJobMixin"
    ),
    "Read and write the objects with boto3.": "ObjectStoragePath io",
    "Do the work in a @task, with boto3 or the service's own client.": "providers hooks operators",
}
_INSTEAD = {name: advice for advice, names in _ADVICE.items() for name in names.split()}


def not_supported(name: str, shown: str | None = None) -> str:
    """The refusal of a plain or dotted name. Its most specific part chooses the advice."""
    advice = (_INSTEAD[part] for part in reversed(name.split(".")) if part in _INSTEAD)
    fallback = "Remove it, or do the same in plain Python inside a @task."
    return f"{shown or name} is not supported. {next(advice, fallback)}"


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

    def __contains__(self, name: str) -> bool:
        return name in self.cosmetic or name in self.refused

    def check(
        self,
        owner: str,
        given: Mapping[str, Any],
        supported: Collection[str],
        location: Location | None = None,
    ) -> None:
        for name, value in given.items():
            if name in supported or name in self.cosmetic:
                continue
            if name not in self.refused:
                nearest = difflib.get_close_matches(name, [*supported, *self.cosmetic], n=1)
                hint = f"Did you mean {nearest[0]}?" if nearest else "Remove it."
                refuse(
                    f"{owner} has no argument {name}. {_INSTEAD.get(name, hint)}", location, name
                )
            elif value and value != self.refused[name]:
                refuse(not_supported(name, f"The argument {name} of {owner}"), location, name)

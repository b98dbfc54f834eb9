"""What Airflow has and Tidegate refuses, each with what to do instead."""

import difflib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from tidegate.errors import Invalid
from tidegate.sdk.definitions import Location, refuse

_ADVICE = {
    "Call the function from the task, or from a task with trigger_rule='one_failed'.": (
        "on_success_callback on_failure_callback on_retry_callback on_skipped_callback "
        "on_execute_callback pre_execute post_execute BaseNotifier notifications"
    ),
    "Send the message from a task with trigger_rule='one_failed'.": "email",
    "Check the time in a task, and raise if it is too late.": (
        "sla sla_miss_callback deadline DeadlineAlert DeadlineReference dagrun_timeout "
        "execution_timeout freshness within latest"
    ),
    "Take the value from the task's context, as in `def my_task(ds): ...`.": (
        "templates template_searchpath template_undefined user_defined_macros macros "
        "user_defined_filters jinja_environment_kwargs render_template_as_native_obj "
        "templates_dict templates_exts"
    ),
    "Limit the load with the DAG's max_active_runs and max_active_tasks.": (
        "pool pool_slots priority_weight weight_rule WeightRule max_active_tis_per_dag "
        "max_active_tis_per_dagrun task_concurrency"
    ),
    "Set max_active_runs=1, so that runs follow one another.": (
        "depends_on_past wait_for_downstream wait_for_past_depends_before_skipping"
    ),
    "Remove it: every task runs in the stack's Lambda worker.": (
        "executor executor_config queue resources run_as_user"
    ),
    "Grant access with IAM policies.": "access_control AssetAccessControl publishers",
    "Use schedule=.": "schedule_interval timetable",
    "Use max_active_tasks=.": "concurrency",
    "Remove it: a task gets the context values that it names.": "provide_context",
    "Set it on the DAG.": "start_date end_date",
    "Use retries=, and raise AirflowFailException where another try cannot help.": (
        "retry_policy RetryPolicy ExceptionRetryPolicy RetryRule RetryAction"
    ),
    "Create the tasks in a loop, or loop inside one task.": (
        "expand expand_kwargs partial map zip concat map_index_template"
    ),
    "Group the tasks in a plain function.": "task_group TaskGroup",
    "Join the tasks with >>.": "chain chain_linear cross_downstream Label EdgeModifier",
    "Use an ordinary task, with trigger_rule='all_done' for the clean-up.": (
        "setup teardown as_setup as_teardown"
    ),
    "Raise AirflowSkipException in the tasks that should not run.": (
        "branch short_circuit run_if skip_if BaseBranchOperator BranchPythonOperator "
        "ShortCircuitOperator LatestOnlyOperator SkipMixin"
    ),
    "Use @task, and list the packages in requirements.txt.": (
        "virtualenv external_python branch_virtualenv branch_external_python docker kubernetes "
        "PythonVirtualenvOperator ExternalPythonOperator"
    ),
    "Call subprocess.run from a @task.": "bash BashOperator",
    "Schedule the DAG on an asset, such as Asset('s3://bucket/key', watch=True).": (
        "sensor sensors triggers defer BaseSensorOperator PokeReturnValue TriggerDagRunOperator"
    ),
    "Read the value from SSM Parameter Store or Secrets Manager with boto3.": (
        "Variable Connection BaseHook var conn"
    ),
    "Give params= plain default values.": "Param ParamsDict",
    "Set context['outlet_events'][asset].extra.": "Metadata",
    "Name the Asset itself.": "AssetAlias DatasetAlias ref",
    "Use @task(outlets=[...]) in a DAG.": "multi",
    "Read context['triggering_asset_events'].": "inlet_events",
    "Validate the data in the task that produces it.": "checks",
    "Keep the value in S3 from one run to the next.": (
        "prev_data_interval_start_success prev_data_interval_end_success prev_start_date_success "
        "prev_end_date_success task_state_store asset_state_store include_prior_dates"
    ),
    "Use a fixed date, such as datetime(2026, 1, 1).": "days_ago dates",
    "Do the work in a @task, with boto3 or the service's own client.": (
        "providers hooks operators ObjectStoragePath"
    ),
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
                refuse(f"{owner} has no argument {name}. {_INSTEAD.get(name, hint)}", location)
            elif value and value != self.refused[name]:
                refuse(not_supported(name, f"The argument {name} of {owner}"), location)

"""The arguments of a task: where their defaults come from, and which of them are refused."""

from collections.abc import Collection, Mapping
from typing import Any

from tidegate.errors import Invalid
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.definitions import refuse
from tidegate.sdk.graph.airflow2 import old_names
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.groups import placement
from tidegate.sdk.states import TriggerRule, WeightRule
from tidegate.sdk.unsupported import OtherArguments, not_supported
from tidegate.sdk.values import keywords

OTHER_ARGUMENTS = OtherArguments(
    cosmetic=(
        "allow_nested_operators",
        "doc",
        "doc_json",
        "doc_md",
        "doc_rst",
        "doc_yaml",
        "logger_name",
        "show_return_value_in_logs",
    ),
    refused={"run_as_user": None},
    ignored=("resources", "sla", "wait_for_past_depends_before_skipping"),
    of_airflow2=("provide_context", "task_concurrency"),
)
_RENAMED_RULES = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}


def default_args_for(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults of a task that is being made with these arguments. The innermost wins."""
    holders = placement(arguments.get("dag"), arguments.get("task_group"))
    inherited = {k: value for each in holders if each for k, value in each.default_args.items()}
    return inherited | dict(arguments.get("default_args") or {})


def parameters_of(operator: type) -> frozenset[str]:
    """What its constructors take between them."""
    constructors = (vars(base).get("__init__") for base in operator.__mro__[:-1])
    names = frozenset(name for each in constructors if each for name in keywords(each))
    return names | {old for old in old_names(names) if old not in OTHER_ARGUMENTS}


def check_other_arguments(
    explicit: Mapping[str, Any],
    defaults: Mapping[str, Any],
    supported: Collection[str],
    dag: DAG | None,
) -> None:
    # A default that no operator knows may be meant for a subclass.
    given = {name: defaults[name] for name in defaults if name in OTHER_ARGUMENTS} | dict(explicit)
    inherited = {name: given.pop(name) for name in sorted(given.keys() - explicit.keys())}
    OTHER_ARGUMENTS.check("default_args", inherited, supported, dag.defined_at if dag else None)
    OTHER_ARGUMENTS.check("a task", given, supported)


def backoff_factor(factor: object) -> float:
    if factor is None:
        return 0
    if not isinstance(factor, int | float) or not 0 <= factor < float("inf"):
        raise Invalid(f"retry_exponential_backoff must be a factor such as 2, not {factor!r}.")
    # In Airflow 2 it was a switch, which doubled the delay.
    return 2.0 if factor is True else float(factor)


def known_trigger_rule(rule: str) -> TriggerRule:
    try:
        return TriggerRule(_RENAMED_RULES.get(rule, rule) if is_airflow2() else rule)
    except ValueError:
        raise Invalid(f"trigger_rule {rule!r} is not one of {', '.join(TriggerRule)}.") from None


def known_weight_rule(rule: object) -> WeightRule:
    if rule in list(WeightRule):
        return WeightRule(str(rule))
    refuse(not_supported("weight_rule", "A weight_rule of your own"), argument="weight_rule")
    return WeightRule.DOWNSTREAM

"""Airflow's enumerations. Each member equals its text."""

from enum import StrEnum, auto, nonmember
from typing import Self


class TriggerRule(StrEnum):
    ALL_SUCCESS = auto()
    ALL_FAILED = auto()
    ALL_DONE = auto()
    ALL_DONE_MIN_ONE_SUCCESS = auto()
    ALL_DONE_SETUP_SUCCESS = auto()
    ALL_SKIPPED = auto()
    ONE_SUCCESS = auto()
    ONE_FAILED = auto()
    ONE_DONE = auto()
    NONE_FAILED = auto()
    NONE_FAILED_MIN_ONE_SUCCESS = auto()
    NONE_SKIPPED = auto()
    ALWAYS = auto()
    # Airflow 2's names.
    DUMMY = ALWAYS
    NONE_FAILED_OR_SKIPPED = NONE_FAILED_MIN_ONE_SUCCESS

    @classmethod
    def all_triggers(cls) -> set[Self]:
        return set(cls)

    @classmethod
    def is_valid(cls, trigger_rule: str) -> bool:
        return trigger_rule in cls.all_triggers()


class WeightRule(StrEnum):
    DOWNSTREAM = auto()
    UPSTREAM = auto()
    ABSOLUTE = auto()

    @classmethod
    def all_weight_rules(cls) -> set[Self]:
        return set(cls)

    @classmethod
    def is_valid(cls, weight_rule: str) -> bool:
        return weight_rule in cls.all_weight_rules()


class DagRunType(StrEnum):
    SCHEDULED = auto()
    MANUAL = auto()
    BACKFILL_JOB = "backfill"
    OPERATOR_TRIGGERED = auto()
    ASSET_TRIGGERED = auto()
    ASSET_MATERIALIZATION = auto()
    DATASET_TRIGGERED = ASSET_TRIGGERED

    @classmethod
    def from_run_id(cls, run_id: str) -> "DagRunType":
        return next((kind for kind in cls if run_id.startswith(f"{kind}__")), cls.MANUAL)


class DagRunState(StrEnum):
    QUEUED = auto()
    RUNNING = auto()
    SUCCESS = auto()
    FAILED = auto()


# Those of Airflow's pages, which alerts borrow.
_COLORS = {
    None: "lightblue",
    "deferred": "mediumpurple",
    "failed": "red",
    "queued": "gray",
    "removed": "lightgrey",
    "restarting": "violet",
    "running": "lime",
    "scheduled": "tan",
    "skipped": "hotpink",
    "success": "green",
    "up_for_reschedule": "turquoise",
    "up_for_retry": "gold",
    "upstream_failed": "orange",
}


class TaskInstanceState(StrEnum):
    REMOVED = auto()
    SCHEDULED = auto()
    QUEUED = auto()
    RUNNING = auto()
    SUCCESS = auto()
    RESTARTING = auto()
    FAILED = auto()
    UP_FOR_RETRY = auto()
    UP_FOR_RESCHEDULE = auto()
    UPSTREAM_FAILED = auto()
    SKIPPED = auto()
    DEFERRED = auto()
    AWAITING_INPUT = auto()

    @classmethod
    def color(cls, state: str | None) -> str:
        return _COLORS.get(state, "white")

    # These belong to `State`.
    state_color = nonmember(_COLORS)
    NONE = nonmember(None)
    SHUTDOWN = nonmember("shutdown")
    dag_states = nonmember(("queued", "success", "running", "failed"))
    success_states = nonmember(frozenset({"success", "skipped"}))
    failed_states = nonmember(frozenset({"failed", "upstream_failed"}))
    finished = nonmember(frozenset({"success", "skipped", "failed", "upstream_failed", "removed"}))
    unfinished = nonmember(
        frozenset({None, "scheduled", "queued", "running", "restarting", "deferred"})
        | {"up_for_retry", "up_for_reschedule", "awaiting_input"}
    )
    finished_dr_states = nonmember(frozenset({"success", "failed"}))
    unfinished_dr_states = nonmember(frozenset({"queued", "running"}))


# The older name. A run's states are among them, and equal as text.
State = TaskInstanceState
State.task_states = (None, *State)  # type: ignore[attr-defined]

"""Airflow's enumerations. Each member equals its text."""

from enum import StrEnum, auto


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


class WeightRule(StrEnum):
    DOWNSTREAM = auto()
    UPSTREAM = auto()
    ABSOLUTE = auto()


class DagRunType(StrEnum):
    SCHEDULED = auto()
    MANUAL = auto()
    BACKFILL_JOB = "backfill"
    OPERATOR_TRIGGERED = auto()
    ASSET_TRIGGERED = auto()
    ASSET_MATERIALIZATION = auto()
    DATASET_TRIGGERED = ASSET_TRIGGERED


class DagRunState(StrEnum):
    QUEUED = auto()
    RUNNING = auto()
    SUCCESS = auto()
    FAILED = auto()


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


# The older name. A run's states are among them, and equal as text.
State = TaskInstanceState

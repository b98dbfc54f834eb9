"""A run's record of who cancelled, cleared and marked what, and what that says of its tries."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from tidegate.model.actions import Action, ActionKind
from tidegate.model.runs import PastTry, Run, TaskInstance, TaskState
from tidegate.model.strands import Instance

# They live in the run's item, which every step of the run reads.
_ACTIONS_KEPT = 10
_INSTANCES_NAMED = 10
MARKED: dict[TaskState, ActionKind] = {
    "success": "marked_success",
    "failed": "marked_failed",
    "skipped": "marked_skipped",
}


def with_action(
    run: Run,
    kind: ActionKind,
    by: str | None,
    now: datetime,
    instances: Sequence[Instance] | None = None,
) -> Run:
    action = Action(kind=kind, by=by, at=now)
    if instances is not None:
        named = tuple((each.task_id, each.map_index) for each in instances[:_INSTANCES_NAMED])
        action = replace(action, instances=len(instances), named=named)
    return replace(run, actions=(*run.actions, action)[-_ACTIONS_KEPT:])


def interruption(run: Run, record: TaskInstance) -> Action | None:
    """What cut short a try that did not end by itself. None for a time-out or `fail_fast`."""
    since = record.end_date or record.start_date or run.queued_at
    later = (action for action in run.actions if action.at >= since)
    return next((one for one in later if one.may_name(record.task_id, record.map_index)), None)


def marking(run: Run, instance: Instance, state: TaskState | None) -> Action | None:
    """What gave an instance a state that no try of its own did."""
    for action in reversed(run.actions):
        if state and action.kind == MARKED.get(state) and action.may_name(*instance):
            # Marking a whole run failed leaves alone what has ended.
            return action if action.instances or state == "success" else None
        if action.names(*instance):
            return None
    return None


def last_try(run: Run, record: TaskInstance) -> PastTry:
    """An instance's latest try, once the instance has moved on from it."""
    made = PastTry(
        try_number=record.try_number,
        state=record.state if record.state in ("success", "skipped") else "failed",
        start_date=record.start_date,
        end_date=record.end_date,
        error=record.error,
        deferred_at=record.deferred_at,
        resumed_at=record.resumed_at,
        action=record.action,
    )
    if record.retry_at:
        # It had failed by itself, whatever became of the instance afterwards.
        return replace(made, state="failed", action=None)
    if record.end_date:
        return made
    if action := interruption(run, record):
        return replace(
            made,
            state=next((state for state, kind in MARKED.items() if kind == action.kind), "failed"),
            end_date=action.at,
            error=None if action.kind in ("marked_success", "marked_skipped") else _why(action),
            action=action,
        )
    ended = run.end_date or record.resumed_at or record.deferred_at or record.start_date
    return replace(made, end_date=ended, error="It was cancelled, cleared or marked.")


def _why(action: Action) -> str:
    return f"It was {action.kind.replace('_', ' ')} while it ran."

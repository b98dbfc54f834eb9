"""A run's id follows from its cause, so that the same cause cannot make a second run."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import get_args

from tidegate import limits
from tidegate.errors import Refused
from tidegate.model import codec
from tidegate.model.events import QueuedEvent
from tidegate.model.runs import RunType


def dated_run_id(run_type: RunType, run_after: datetime) -> str:
    return f"{run_type}__{run_after.astimezone(UTC).isoformat()}"


def asset_run_id(run_after: datetime, events: Sequence[QueuedEvent]) -> str:
    cause = [(event.event_id, event.replays) for event in events]
    if key := events[0].partition_key:
        return partition_run_id("asset_triggered", run_after, key, cause)
    return f"{dated_run_id('asset_triggered', run_after)}_{_suffix(cause)}"


def partition_run_id(run_type: RunType, run_after: datetime, key: str, cause: object = 0) -> str:
    readable = re.sub(r"[^A-Za-z0-9_:+-]", "_", key)[:100]
    return f"{dated_run_id(run_type, run_after)}__{readable}__{_suffix((key, cause))}"


def _suffix(cause: object) -> str:
    return codec.digest(repr(cause).encode())[:8]


def check_custom_run_id(run_id: str, own_type: RunType) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_.~:+-]+", run_id) or ".." in run_id or run_id in ("~", "."):
        raise Refused(
            f"The run id {run_id!r} may hold only letters, digits and _.~:+- and no '..'."
        )
    if len(run_id) > limits.ID_CHARS:
        raise Refused(f"A run id has {limits.ID_CHARS} characters at most.")
    for run_type in get_args(RunType):
        if run_type not in ("manual", own_type) and run_id.startswith(f"{run_type}__"):
            raise Refused(f"Run ids that start with {run_type}__ are kept for {run_type} runs.")

"""A run's id follows from its cause, so that the same cause cannot make a second run."""

import re
from datetime import UTC, datetime
from typing import get_args

from tidegate import limits
from tidegate.errors import Refused
from tidegate.model import codec
from tidegate.model.runs import RunType


def dated_run_id(run_type: RunType, run_after: datetime) -> str:
    return f"{run_type}__{run_after.astimezone(UTC).isoformat()}"


def asset_run_id(run_after: datetime, first_event_id: int) -> str:
    suffix = codec.digest(str(first_event_id).encode())[:8]
    return f"{dated_run_id('asset_triggered', run_after)}_{suffix}"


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

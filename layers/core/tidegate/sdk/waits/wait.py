"""How user code says that its task must wait."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from tidegate.errors import Invalid

if TYPE_CHECKING:
    from tidegate.model.orders import AwaitedRun
    from tidegate.model.prompts import Prompt
    from tidegate.model.topics import Topic


@dataclass(frozen=True)
class Wait:
    """Why a task cannot go on, and what is a reason to look again. Its timeout always is."""

    waiting_for: str
    until: datetime | None = None
    topics: tuple[Topic, ...] = ()
    runs: tuple[AwaitedRun, ...] = ()
    # Nothing announces it, so the task looks again after its interval.
    polled: bool = False
    # A question for a person. Only its answer or its own timeout ends the wait.
    prompt: Prompt | None = None


class TaskWaiting(BaseException):
    """Ends this invocation. The next one makes the same call again."""

    def __init__(self, wait: Wait) -> None:
        self.wait = wait


def moment_of(name: str, given: object) -> datetime:
    """From a datetime, or from the text that a template gives. With no offset it is in UTC."""
    import pendulum

    try:
        moment = datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
    except ValueError:
        moment = None
    if not isinstance(moment, datetime):
        raise Invalid(f"{name} must be a datetime or ISO 8601 text, not {given!r}.")
    return pendulum.instance(moment).in_timezone("UTC")

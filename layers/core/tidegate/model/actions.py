"""What somebody did to a run from outside it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

ActionKind = Literal["cancelled", "cleared", "marked_success", "marked_failed", "marked_skipped"]


@dataclass(frozen=True, kw_only=True)
class Action:
    kind: ActionKind
    # None where no caller is known, as when a task clears another DAG's run.
    by: str | None
    at: datetime
    # How many instances it changed. None if it was done to the run as a whole.
    instances: int | None = None
    # The first of them, each a task and a map index.
    named: tuple[tuple[str, int], ...] = ()

    def names(self, task_id: str, map_index: int) -> bool:
        return self.instances is None or (task_id, map_index) in self.named

    def may_name(self, task_id: str, map_index: int) -> bool:
        return self.names(task_id, map_index) or len(self.named) < (self.instances or 0)

"""What a task asks a person, and what they answer."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from tidegate.model.manifest import ParamSpec


@dataclass(frozen=True, kw_only=True)
class Respondent:
    id: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Prompt:
    subject: str
    body: str | None = None
    options: tuple[str, ...]
    multiple: bool = False
    # The fields of its form.
    params: dict[str, ParamSpec] = field(default_factory=dict)
    # With none, anyone may answer.
    assigned: tuple[Respondent, ...] = ()
    timeout: timedelta | None = None
    # The answer when the time is up. With none, the try fails then.
    defaults: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Answer:
    chosen_options: tuple[str, ...]
    params_input: dict[str, Any] = field(default_factory=dict)
    responded_at: datetime
    # None if the defaults were taken.
    responded_by: Respondent | None = None

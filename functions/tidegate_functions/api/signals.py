"""Signals, by which an outside job wakes the tasks that wait for it."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field, field_validator

from tidegate import limits
from tidegate.control.assets import signals
from tidegate_functions.api.routing import Router

router = Router()


class NewSignal(BaseModel, extra="forbid"):
    name: str = Field(max_length=limits.ID_CHARS)
    payload: dict[str, Any] | None = None

    @field_validator("name")
    @classmethod
    def _a_users_name(cls, name: str) -> str:
        if not name.strip():
            raise ValueError("a signal needs a name")
        if name.startswith("@"):
            raise ValueError("names that start with @ are kept for Tidegate's own signals")
        return name


class Signal(BaseModel, from_attributes=True):
    id: int
    name: str
    payload: dict[str, Any]
    sent_at: datetime
    sent_by: str | None


@router.post("/signals", summary="Send a signal to the tasks that wait for it")
def send_signal(body: NewSignal) -> Signal:
    sent = signals.send(router.services, body.name, body.payload or {}, router.caller)
    return Signal.model_validate(sent)

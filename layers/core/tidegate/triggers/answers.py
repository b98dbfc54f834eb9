"""Waiting for a person to answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.trigger import TriggerEvent
from tidegate.sdk.waits.wait import Wait
from tidegate.triggers.native import NativeTrigger

if TYPE_CHECKING:
    from tidegate.model.prompts import Prompt


def wait_for_answer(prompt: Prompt) -> Wait:
    return Wait(f"an answer to: {prompt.subject}", prompt=prompt)


def reply_to(ti: Any) -> dict[str, Any]:
    """In the shape of Airflow's event. The try is ordered again only once there is one."""
    question = wait_context().question(ti.task_id, ti.map_index, ti.try_number)
    if not (answer := question and question.answer):
        return {"error": "Nobody answered within the response_timeout.", "error_type": "timeout"}
    return {
        "chosen_options": list(answer.chosen_options),
        "params_input": answer.params_input,
        "responded_at": answer.responded_at,
        "responded_by_user": answer.responded_by and dict(vars(answer.responded_by)),
        "timedout": answer.responded_by is None,
    }


class AnswerTrigger(NativeTrigger):
    """The prompt is not serialized, since the scheduler keeps it from the first wait on."""

    def __init__(self, prompt: Prompt | None = None) -> None:
        super().__init__()
        self.prompt = prompt

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return self._serialized()

    def look(self) -> TriggerEvent:
        return TriggerEvent(reply_to(self.task_instance))

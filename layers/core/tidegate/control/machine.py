"""What the state machine asks of the runner."""

from typing import Any

from tidegate.control.execution import runner
from tidegate.control.jobs import outbox, worker_calls
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.model import codec
from tidegate.model.strands import CallReport, Cursor, Report


def answer_machine(services: Services, state: dict[str, Any]) -> dict[str, Any]:
    if "token" in state:
        strands.keep_token(services, codec.from_plain(Cursor, state["cursor"]), state["token"])
        return {}
    if state.get("timer"):
        instruction = outbox.run_timer(services, state["timer"])
    elif state.get("errand"):
        instruction = worker_calls.advance(services, codec.from_plain(CallReport, state))
    else:
        instruction = runner.advance(services, codec.from_plain(Report, state))
    plain: dict[str, Any] = codec.to_plain(instruction)
    return plain

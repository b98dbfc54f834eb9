"""Called by the state machine, for each step of each execution."""

from typing import Any

from tidegate.control.machine import answer_machine
from tidegate_functions.environment import about, logger, services


def handler(event: dict[str, Any], context: object) -> dict[str, Any]:
    cursor = event.get("cursor") or {}
    with about(dag_id=cursor.get("dag_id"), run_id=cursor.get("run_id")):
        instruction = answer_machine(services(), event)
        order = instruction.get("order") or {}
        named = {name: order.get(name) for name in ("dag_id", "run_id", "task_id") if name in order}
        logger.info(instruction.get("do", "waiting"), extra=named)
    return instruction

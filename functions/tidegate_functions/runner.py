"""Called by the state machine, for each step of each execution."""

from typing import Any

from tidegate.control.machine import answer_machine
from tidegate_functions.environment import logger, services


def handler(event: dict[str, Any], context: object) -> dict[str, Any]:
    instruction = answer_machine(services(), event)
    cursor, order = event.get("cursor") or {}, instruction.get("order") or {}
    logger.info(
        instruction.get("do", "parked"),
        dag_id=cursor.get("dag_id"),
        run_id=cursor.get("run_id"),
        task_id=order.get("task_id"),
    )
    return instruction

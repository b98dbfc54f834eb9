"""The log of a try, and that of a DAG's callbacks."""

from typing import Self

from pydantic import BaseModel

from tidegate.control.views.instances import get_tried
from tidegate.control.views.outputs import LogPage, LogPosition, read_callback_log, read_log
from tidegate.control.views.runs import get_run
from tidegate.model.orders import UNMAPPED
from tidegate.model.strands import Instance
from tidegate_functions.api.instances import INSTANCE
from tidegate_functions.api.lists import from_token, to_token
from tidegate_functions.api.routing import Name, Number, Router
from tidegate_functions.api.runs import RUN

router = Router()


class LogLine(BaseModel):
    event: str


class Log(BaseModel):
    content: list[LogLine]
    continuation_token: str | None

    @classmethod
    def of(cls, page: LogPage) -> Self:
        return cls(
            content=[LogLine(event=line) for line in page.lines],
            continuation_token=to_token(page.next) if page.next else None,
        )


@router.get(f"{INSTANCE}/logs/<try_number>", summary="Read the log of a try")
def get_log(
    dag_id: Name,
    dag_run_id: Name,
    task_id: Name,
    try_number: Number,
    map_index: int = UNMAPPED,
    token: str | None = None,
    # A reply always holds as much of the log as fits.
    full_content: bool = False,
) -> Log:
    view = get_tried(router.services, dag_id, dag_run_id, Instance(task_id, map_index))
    return Log.of(read_log(router.services, view, try_number, _start(token)))


@router.get(f"{RUN}/callbackLogs", summary="Read the log of a run's success and failure callbacks")
def get_callback_log(dag_id: Name, dag_run_id: Name, token: str | None = None) -> Log:
    run = get_run(router.services, dag_id, dag_run_id)
    return Log.of(read_callback_log(router.services, run, _start(token)))


def _start(token: str | None) -> LogPosition:
    return from_token(LogPosition, token) if token else LogPosition()

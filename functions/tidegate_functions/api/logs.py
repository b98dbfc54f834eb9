"""The log of a try."""

from pydantic import BaseModel

from tidegate.control.views.instances import get_instance
from tidegate.control.views.outputs import LogPosition, read_log
from tidegate.model.orders import UNMAPPED
from tidegate.model.strands import Instance
from tidegate_functions.api.instances import INSTANCE
from tidegate_functions.api.lists import from_token, to_token
from tidegate_functions.api.routing import Name, Number, Router

router = Router()


class LogLine(BaseModel):
    event: str


class Log(BaseModel):
    content: list[LogLine]
    continuation_token: str | None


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
    view = get_instance(router.services, dag_id, dag_run_id, Instance(task_id, map_index))
    start = from_token(LogPosition, token) if token else LogPosition()
    page = read_log(router.services, view, try_number, start)
    return Log(
        content=[LogLine(event=line) for line in page.lines],
        continuation_token=to_token(page.next) if page.next else None,
    )

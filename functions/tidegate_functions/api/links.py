"""An operator's links to what it started elsewhere."""

import json
from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel

from tidegate.control.views import outputs
from tidegate.control.views.instances import InstanceView, get_instance
from tidegate.errors import NotFound
from tidegate.model.orders import UNMAPPED
from tidegate.model.strands import Instance
from tidegate_functions.api.instances import INSTANCE
from tidegate_functions.api.routing import MapIndex, Name, Router

router = Router()

_LONGEST_ADDRESS = 16_000


class LinksQuery(BaseModel):
    map_index: int = UNMAPPED
    try_number: int | None = None


class ExtraLinks(BaseModel):
    # By name. None until the task has given the address.
    extra_links: dict[str, str | None]
    total_entries: int


@router.get(f"{INSTANCE}/links", summary="Get a task instance's links")
def get_links(
    dag_id: Name, dag_run_id: Name, task_id: Name, query: Annotated[LinksQuery, Query()]
) -> ExtraLinks:
    view = get_instance(router.services, dag_id, dag_run_id, Instance(task_id, query.map_index))
    is_latest = query.try_number in (None, view.record.try_number)
    if not is_latest and not 1 <= (query.try_number or 0) < view.record.try_number:
        raise NotFound(f"Task {task_id!r} has no try {query.try_number} in this run.")
    links = {name: _address(view, key) if is_latest else None for name, key in view.task.links}
    return ExtraLinks(extra_links=links, total_entries=len(links))


@router.get(f"{INSTANCE}/<map_index>/links", summary="Get a mapped task instance's links")
def get_mapped_links(
    dag_id: Name, dag_run_id: Name, task_id: Name, map_index: MapIndex
) -> ExtraLinks:
    links: ExtraLinks = get_links(dag_id, dag_run_id, task_id, LinksQuery(map_index=map_index))
    return links


def _address(view: InstanceView, key: str) -> str | None:
    if key not in view.record.xcoms:
        return None
    stored = outputs.read_xcom(router.services, view, key)
    address = json.loads(stored) if len(stored) <= _LONGEST_ADDRESS else None
    return address if address and isinstance(address, str) else None

"""XCom entries."""

from base64 import b64encode
from datetime import datetime
from math import ceil
from typing import Annotated, Any, Self
from urllib.parse import unquote

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from tidegate import limits
from tidegate.control.views import outputs
from tidegate.control.views.dags import Dags
from tidegate.control.views.instances import InstanceScope, get_instance
from tidegate.control.views.outputs import XComView
from tidegate.control.views.runs import RunScope
from tidegate.errors import NotFound, Refused
from tidegate.model import xcom_text
from tidegate.model.orders import UNMAPPED
from tidegate.model.strands import Instance
from tidegate_functions.api.filters import RunDates, Span, fits, zone_of
from tidegate_functions.api.instances import INSTANCE
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging
from tidegate_functions.api.routing import Name, Router, unless_every

router = Router()

_ORDERS: Orders[XComView] = {
    "run_after": None,
    "key": lambda xcom: xcom.key,
    "dag_id": lambda xcom: xcom.instance.record.dag_id,
    "run_id": lambda xcom: xcom.instance.record.run_id,
    "task_id": lambda xcom: xcom.instance.record.task_id,
    "map_index": lambda xcom: xcom.instance.record.map_index,
    "timestamp": lambda xcom: xcom.instance.record.end_date,
}


class XComEntry(BaseModel):
    key: str
    timestamp: datetime
    dag_id: str
    dag_display_name: str
    run_id: str
    task_id: str
    task_display_name: str
    map_index: int
    logical_date: datetime | None
    run_after: datetime

    @classmethod
    def of(cls, xcom: XComView, dags: Dags, **more: Any) -> Self:
        run, record = xcom.instance.run, xcom.instance.record
        return cls(
            key=xcom.key,
            timestamp=record.end_date or record.start_date or run.queued_at,
            dag_id=run.dag_id,
            dag_display_name=dags.display_name(run.dag_id),
            run_id=run.run_id,
            task_id=record.task_id,
            task_display_name=xcom.instance.task.display_name or record.task_id,
            map_index=record.map_index,
            logical_date=run.logical_date,
            run_after=run.run_after,
            **more,
        )


class XComValue(XComEntry):
    value: Any
    # Beyond Airflow: in how many parts the value can be read.
    parts: int


class XComCollection(Collection):
    xcom_entries: list[XComEntry]


class XComQuery(ListQuery, RunDates):
    xcom_key: str | None = None
    xcom_key_pattern: str | None = None
    xcom_key_prefix_pattern: str | None = None
    map_index: int | None = None
    run_id_pattern: str | None = None
    run_id_prefix_pattern: str | None = None
    task_id_pattern: str | None = None
    task_id_prefix_pattern: str | None = None


class ValueQuery(BaseModel):
    map_index: int = UNMAPPED
    # Values are stored as JSON, so a reply is the same either way.
    deserialize: bool = False
    stringify: bool = False
    part: int | None = Field(default=None, ge=0)


@router.get(f"{INSTANCE}/xcomEntries", summary="List XCom entries")
def list_xcoms(
    dag_id: Name, dag_run_id: Name, task_id: Name, query: Annotated[XComQuery, Query()]
) -> XComCollection:
    dags, only = Dags(router.services), unless_every(dag_id)
    local = zone_of(dags, only)
    due, dated = Span.of(query, "run_after", local), Span.of(query, "logical_date", local)

    def keep(xcom: XComView) -> bool:
        run, record = xcom.instance.run, xcom.instance.record
        return (
            run.run_after in due
            and run.logical_date in dated
            and query.xcom_key in (None, xcom.key)
            and query.map_index in (None, record.map_index)
            and fits(xcom.key, query.xcom_key_pattern, query.xcom_key_prefix_pattern)
            and fits(run.run_id, query.run_id_pattern, query.run_id_prefix_pattern)
            and fits(record.task_id, query.task_id_pattern, query.task_id_prefix_pattern)
        )

    scope = InstanceScope(
        runs=RunScope(dag_id=only, earliest=due.earliest, latest=due.latest),
        run_id=unless_every(dag_run_id),
        task_id=unless_every(task_id),
    )
    page = outputs.list_xcoms(router.services, scope, query.select(keep, _ORDERS))
    found = [XComEntry.of(xcom, dags) for xcom in page.entries]
    return XComCollection(xcom_entries=found, **paging(page))


@router.get(f"{INSTANCE}/xcomEntries/<xcom_key>", summary="Get an XCom's value")
def get_xcom(
    dag_id: Name,
    dag_run_id: Name,
    task_id: Name,
    xcom_key: str,
    query: Annotated[ValueQuery, Query()],
) -> XComValue:
    view = get_instance(router.services, dag_id, dag_run_id, Instance(task_id, query.map_index))
    xcom = XComView(view, unquote(xcom_key))
    content = outputs.read_xcom(router.services, view, xcom.key)
    parts = ceil(len(content) / limits.XCOM_PART_BYTES)
    if query.part is None:
        value = _whole(content, parts, query.stringify)
    elif query.part < parts:
        start = query.part * limits.XCOM_PART_BYTES
        value = b64encode(content[start : start + limits.XCOM_PART_BYTES]).decode()
    else:
        raise NotFound(f"The last part of this XCom is {parts - 1}.")
    return XComValue.of(xcom, Dags(router.services), value=value, parts=parts)


def _whole(content: bytes, parts: int, stringify: bool) -> Any:
    if parts > 1:
        raise Refused(
            f"This XCom is {len(content):,} bytes, which is too large for one reply. "
            f"Read it with part=0 to part={parts - 1}."
        )
    value = xcom_text.shown(content)
    return str(value) if stringify else value

"""The state stores of task instances and of assets."""

from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import AwareDatetime, BaseModel, Field

from tidegate import limits
from tidegate.control.views.assets import Assets
from tidegate.control.views.instances import get_instance, require_task
from tidegate.control.views.reading import read_each
from tidegate.errors import NotFound
from tidegate.model.orders import UNMAPPED
from tidegate.model.state import StateEntry, asset_state_folder, task_state_folder
from tidegate.model.strands import Instance
from tidegate.state import State
from tidegate_functions.api.assets import ASSET
from tidegate_functions.api.instances import INSTANCE
from tidegate_functions.api.routing import Name, Number, Router

router = Router()

_OF_TASK = f"{INSTANCE}/state-store"
_OF_ASSET = f"{ASSET}/state-store"


class Entry(BaseModel):
    key: str
    value: Any
    updated_at: datetime
    expires_at: datetime | None


class TaskEntries(BaseModel):
    task_state_store: list[Entry]
    total_entries: int


class AssetEntries(BaseModel):
    asset_state_store: list[Entry]
    total_entries: int


class Value(BaseModel, extra="forbid"):
    value: Any


class ExpiringValue(Value):
    # By default it lasts as long as its run.
    expires_at: AwareDatetime | Literal["default"] | None = None


class PageQuery(BaseModel):
    limit: int = Field(default=50, ge=0)
    offset: int = Field(default=0, ge=0)


class TaskPageQuery(PageQuery):
    map_index: int = UNMAPPED


@router.get(_OF_TASK, summary="List a task instance's state")
def list_task_state(
    dag_id: Name, dag_run_id: Name, task_id: Name, query: Annotated[TaskPageQuery, Query()]
) -> TaskEntries:
    entries, total = _page(_of_task(dag_id, dag_run_id, task_id, query.map_index), query)
    return TaskEntries(task_state_store=entries, total_entries=total)


@router.get(f"{_OF_TASK}/<key>", summary="Get a value of a task instance's state")
def get_task_state(
    dag_id: Name, dag_run_id: Name, task_id: Name, key: str, map_index: int = UNMAPPED
) -> Entry:
    return Entry(**vars(_entry(_of_task(dag_id, dag_run_id, task_id, map_index), key)))


@router.put(f"{_OF_TASK}/<key>", summary="Set a value of a task instance's state")
def set_task_state(
    dag_id: Name,
    dag_run_id: Name,
    task_id: Name,
    key: str,
    body: ExpiringValue,
    map_index: int = UNMAPPED,
) -> Response[None]:
    expiry = None if body.expires_at == "default" else body.expires_at
    _of_task(dag_id, dag_run_id, task_id, map_index).put(unquote(key), body.value, expiry)
    return Response(204)


@router.patch(f"{_OF_TASK}/<key>", summary="Change a value of a task instance's state")
def change_task_state(
    dag_id: Name, dag_run_id: Name, task_id: Name, key: str, body: Value, map_index: int = UNMAPPED
) -> None:
    state = _of_task(dag_id, dag_run_id, task_id, map_index)
    old = _entry(state, key)
    state.put(old.key, body.value, old.expires_at)


@router.delete(f"{_OF_TASK}/<key>", summary="Delete a value of a task instance's state")
def delete_task_state(
    dag_id: Name, dag_run_id: Name, task_id: Name, key: str, map_index: int = UNMAPPED
) -> Response[None]:
    _of_task(dag_id, dag_run_id, task_id, map_index).delete(unquote(key))
    return Response(204)


@router.delete(_OF_TASK, summary="Clear a task instance's state")
def clear_task_state(
    dag_id: Name,
    dag_run_id: Name,
    task_id: Name,
    map_index: int = UNMAPPED,
    all_map_indices: bool = False,
) -> Response[None]:
    _of_task(dag_id, dag_run_id, task_id, None if all_map_indices else map_index).clear()
    return Response(204)


@router.get(_OF_ASSET, summary="List an asset's state")
def list_asset_state(asset_id: Number, query: Annotated[PageQuery, Query()]) -> AssetEntries:
    entries, total = _page(_of_asset(asset_id), query)
    return AssetEntries(asset_state_store=entries, total_entries=total)


@router.get(f"{_OF_ASSET}/<key>", summary="Get a value of an asset's state")
def get_asset_state(asset_id: Number, key: str) -> Entry:
    return Entry(**vars(_entry(_of_asset(asset_id), key)))


@router.put(f"{_OF_ASSET}/<key>", summary="Set a value of an asset's state")
def set_asset_state(asset_id: Number, key: str, body: Value) -> Response[None]:
    _of_asset(asset_id).put(unquote(key), body.value)
    return Response(204)


@router.delete(f"{_OF_ASSET}/<key>", summary="Delete a value of an asset's state")
def delete_asset_state(asset_id: Number, key: str) -> Response[None]:
    _of_asset(asset_id).delete(unquote(key))
    return Response(204)


@router.delete(_OF_ASSET, summary="Clear an asset's state")
def clear_asset_state(asset_id: Number) -> Response[None]:
    _of_asset(asset_id).clear()
    return Response(204)


def _of_task(dag_id: str, run_id: str, task_id: str, map_index: int | None) -> State:
    """With no index, that of all of the task's instances."""
    if map_index is None:
        require_task(router.services, dag_id, run_id, task_id)
    else:
        get_instance(router.services, dag_id, run_id, Instance(task_id, map_index))
    return _state(task_state_folder(dag_id, run_id, task_id, map_index))


def _of_asset(asset_id: int) -> State:
    Assets(router.services).get(asset_id)
    return _state(asset_state_folder(asset_id))


def _state(folder: str) -> State:
    return State(folder, router.services.blobs, router.services.clock)


def _entry(state: State, key: str) -> StateEntry:
    if found := state.find(unquote(key)):
        return found
    raise NotFound(f"There is no value for the key {unquote(key)!r}.")


def _page(state: State, query: PageQuery) -> tuple[list[Entry], int]:
    """Only the page is read, so it is sorted by key within itself."""
    objects = state.objects()
    found = read_each(state.read, objects[query.offset :][: min(query.limit, limits.PAGE_ENTRIES)])
    entries = sorted((Entry(**vars(each)) for each in found if each), key=lambda each: each.key)
    return entries, len(objects) - found.count(None)

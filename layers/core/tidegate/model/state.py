"""What user code keeps from one try or run to the next. Each value is an object in the bucket."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tidegate.model import codec

STATE_FOLDER = "state"


@dataclass(frozen=True, kw_only=True)
class StateEntry:
    key: str
    value: Any
    updated_at: datetime
    expires_at: datetime | None = None


def task_state_folder(dag_id: str, run_id: str, task_id: str, map_index: int | None) -> str:
    """It is removed with its run. With no index, it holds those of all the task's instances."""
    of_task = f"{STATE_FOLDER}/{dag_id}/{run_id}/{task_id}/"
    return of_task if map_index is None else f"{of_task}{map_index}/"


def asset_state_folder(asset_id: int) -> str:
    """No DAG can have this name."""
    return f"{STATE_FOLDER}/@assets/{asset_id}/"


def state_object(folder: str, key: str) -> str:
    """No object's name begins with another's, so each can be deleted as a folder."""
    return f"{folder}{codec.digest(key.encode())}.json"

"""What providers ask of the task that is running."""

import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from tidegate.airflow_compat.absent.tables import Table
from tidegate.errors import Refused
from tidegate.sdk.context import get_current_context
from tidegate.sdk.exceptions import AirflowTaskTimeout
from tidegate.sdk.graph.xcom_arg import RETURN_KEY
from tidegate.sdk.secrets.lookup import is_sensitive, masked

AIRFLOW_VAR_NAME_FORMAT_MAPPING = {
    f"AIRFLOW_CONTEXT_{name.upper()}": {
        "default": f"airflow.ctx.{name}",
        "env_var_format": f"AIRFLOW_CTX_{name.upper()}",
    }
    for name in (
        *("dag_email", "dag_id", "dag_owner", "dag_run_id"),
        *("logical_date", "task_id", "try_number"),
    )
}


def context_to_airflow_vars(
    context: Mapping[str, Any], in_env_var_format: bool = False
) -> dict[str, str]:
    """What Airflow tells the programs that a task starts."""
    instance = context["ti"]
    values = {
        "dag_id": instance.dag_id,
        "dag_owner": instance.task.owner,
        "dag_run_id": instance.run_id,
        "logical_date": context.get("ts"),
        "task_id": instance.task_id,
        "try_number": instance.try_number,
    }
    return {
        f"AIRFLOW_CTX_{name.upper()}" if in_env_var_format else f"airflow.ctx.{name}": str(value)
        for name, value in values.items()
        if value
    }


def context_merge(context: dict[str, Any], *args: Any, **kwargs: Any) -> None:
    context.update(*args, **kwargs)


class XCom(metaclass=Table):
    """Reads and writes through the running task."""

    XCOM_RETURN_KEY = RETURN_KEY

    @classmethod
    def get_value(cls, *, ti_key: Any, key: str = RETURN_KEY) -> Any:
        return cls.get_one(
            key=key,
            dag_id=ti_key.dag_id,
            task_id=ti_key.task_id,
            run_id=ti_key.run_id,
            map_index=ti_key.map_index,
        )

    @classmethod
    def get_one(
        cls,
        *,
        key: str = RETURN_KEY,
        dag_id: str | None = None,
        task_id: str | None = None,
        run_id: str | None = None,
        map_index: int | None = None,
        include_prior_dates: bool = False,
        execution_date: datetime | None = None,
        session: object = None,
    ) -> Any:
        context = get_current_context()
        if execution_date:
            dag_id = dag_id or context["ti"].dag_id
            if not (runs := context["dag_run"].find(dag_id, execution_date=execution_date)):
                return None
            run_id = runs[0].run_id
        return context["ti"].xcom_pull(
            task_id, dag_id, key, include_prior_dates, map_indexes=map_index, run_id=run_id
        )

    @classmethod
    def set(
        cls, key: str, value: Any, *, dag_id: str, task_id: str, run_id: str, map_index: int = -1
    ) -> None:
        ti = get_current_context()["ti"]
        if (dag_id, task_id, run_id, map_index) != (ti.dag_id, ti.task_id, ti.run_id, ti.map_index):
            raise Refused("A task can set only its own XComs.")
        ti.xcom_push(key, value)

    @staticmethod
    def serialize_value(value: Any, **_where: Any) -> Any:
        """Storing a value is what encodes it, so this leaves it as it is."""
        return value

    @staticmethod
    def deserialize_value(result: Any) -> Any:
        return result.value


def redact(value: Any, name: str | None = None, max_depth: int | None = None) -> Any:
    if isinstance(value, Mapping):
        return {
            key: redact(v, name if is_sensitive(name) else str(key)) for key, v in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(each, name) for each in value]
    if isinstance(value, str):
        return "***" if is_sensitive(name) else masked(value)
    return value


@contextmanager
def timeout(seconds: float = 1, error_message: str = "Timeout") -> Iterator[None]:
    """Only the main thread gets signals, so as in Airflow no other is stopped."""

    def stop(*_arguments: object) -> None:
        raise AirflowTaskTimeout(error_message)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)

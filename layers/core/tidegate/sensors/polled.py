"""Sensors for a function, a command and a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tidegate.errors import NotFound
from tidegate.operators.bash import BashOperator
from tidegate.operators.python import PythonOperator
from tidegate.sdk.context import Context
from tidegate.sdk.exceptions import AirflowFailException
from tidegate.sdk.secrets.connections import Connection
from tidegate.sensors.base import BaseSensorOperator, PokeReturnValue
from tidegate.triggers.files import names_a_file


class PythonSensor(BaseSensorOperator, PythonOperator):
    """Done once `python_callable` returns something true."""

    def poke(self, context: Context) -> bool | PokeReturnValue:
        answer = PythonOperator.execute(self, context)
        return answer if isinstance(answer, PokeReturnValue) else bool(answer)

    def _waiting_for(self) -> str:
        return f"{getattr(self.python_callable, '__name__', 'its function')} to be true"


class SensorDecoratedOperator(PythonSensor):
    custom_operator_name = "@task.sensor"


class BashSensor(BaseSensorOperator, BashOperator):
    """Done on exit code 0. With `retry_exit_code`, any other code but that one fails it."""

    def __init__(self, *, retry_exit_code: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.retry_exit_code = retry_exit_code

    def poke(self, context: Context) -> bool:
        status, _ = self._run_bash(self.get_env(context))
        if status and self.retry_exit_code not in (None, status):
            raise AirflowFailException(f"The command failed with exit code {status}.")
        return status == 0

    def _waiting_for(self) -> str:
        return "its command to succeed"


class FileSensor(BaseSensorOperator):
    """Done once the path or glob names a file, or a folder that holds one, in the worker."""

    template_fields: Sequence[str] = ("filepath",)

    def __init__(
        self,
        *,
        filepath: str,
        fs_conn_id: str = "fs_default",
        recursive: bool = False,
        start_from_trigger: bool = False,
        trigger_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filepath = filepath
        self.fs_conn_id = fs_conn_id
        self.recursive = recursive

    def poke(self, context: Context) -> bool:
        pattern = str(Path(self._base(), self.filepath))
        return names_a_file(pattern, recursive=self.recursive)

    def _base(self) -> str:
        try:
            return str(Connection.get(self.fs_conn_id).extra_dejson.get("path", ""))
        except NotFound:
            if self.fs_conn_id != "fs_default":
                raise
            return "/"

    def _waiting_for(self) -> str:
        return f"the file {self.filepath}"

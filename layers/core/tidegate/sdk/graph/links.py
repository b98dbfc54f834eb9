"""Links from a task instance to what it started elsewhere, such as a job's page."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self


class TaskInstanceKey(NamedTuple):
    dag_id: str
    task_id: str
    run_id: str
    try_number: int = 1
    map_index: int = -1

    @property
    def key(self) -> Self:
        return self

    @property
    def primary(self) -> tuple[str, str, str, int]:
        return self.dag_id, self.task_id, self.run_id, self.map_index

    def with_try_number(self, try_number: int) -> Self:
        return self._replace(try_number=try_number)


class BaseOperatorLink(ABC):
    """An operator lists these in `operator_extra_links`. Each address is stored as an XCom."""

    name: str
    operators: ClassVar[Sequence[type]] = ()

    @property
    def xcom_key(self) -> str:
        return f"_link_{type(self).__name__}"

    @abstractmethod
    def get_link(self, operator: Any, *, ti_key: TaskInstanceKey) -> str: ...

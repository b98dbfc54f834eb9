"""Classes that are tables of Airflow's database, and here only the types of what a task gets."""

from pkgutil import resolve_name
from typing import Any, NoReturn

from tidegate.airflow_compat.absent.things import Absent
from tidegate.errors import Refused
from tidegate.sdk.unsupported import not_supported

_VIEWS = {
    "DagRun": "tidegate.runtime.context.views:DagRunView",
    "TaskInstance": "tidegate.runtime.context.instance:TaskInstanceView",
}


class Table(type):
    """Its columns and queries can be named, as in `DagRun.state`, and fail when they are used."""

    def __getattribute__(cls, name: str) -> Any:
        try:
            found = super().__getattribute__(name)
        except AttributeError:
            if name.startswith("_"):
                raise
            return Absent(f"{cls.__name__}.{name}")
        return Absent(f"{cls.__name__}.{name}") if isinstance(found, property) else found

    def __call__(cls, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise Refused(not_supported(cls.__name__, f"{cls.__name__}()"))


class _TableOfViews(Table):
    def __dir__(cls) -> list[str]:
        """With the columns, which a test's `Mock(spec=TaskInstance)` takes from here."""
        return [*super().__dir__(), *cls._DUMPED, "execution_date", "task"]

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.__bases__)


def __getattr__(name: str) -> type:
    """Made when they are asked for, because the runtime is slow to import."""
    if name not in _VIEWS:
        raise AttributeError(name)
    table = globals()[name] = _TableOfViews(name, (resolve_name(_VIEWS[name]),), {})
    return table

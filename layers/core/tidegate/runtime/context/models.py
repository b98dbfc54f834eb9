"""What the objects of a context have in common with Airflow's, which are pydantic models."""

import json
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic_core import to_jsonable_python


class Model:
    _DUMPED: ClassVar[Sequence[str]]

    def model_dump(
        self,
        *,
        mode: str = "python",
        include: Collection[str] | None = None,
        exclude: Collection[str] | None = None,
        exclude_none: bool = False,
        **_how: Any,
    ) -> dict[str, Any]:
        names = (n for n in self._DUMPED if n in (include or [n]) and n not in (exclude or ()))
        values = {name: self._dumped(name) for name in names}
        values = {k: value for k, value in values.items() if not (exclude_none and value is None)}
        return to_jsonable_python(values, fallback=str) if mode == "json" else values

    def model_dump_json(self, *, indent: int | None = None, **which: Any) -> str:
        return json.dumps(self.model_dump(mode="json", **which), indent=indent)

    def _dumped(self, name: str) -> Any:
        return getattr(self, name)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Airflow 2's are rows of its database, with many more columns and methods."""
            raise AttributeError(
                f"{name} is not supported on a {type(self).__name__.removesuffix('View')}. A task "
                "can read runs and task instances here, and change them through the HTTP API."
            )

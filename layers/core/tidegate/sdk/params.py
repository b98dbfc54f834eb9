"""The values that a run may be given, with their defaults and their JSON Schemas."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator, Mapping, MutableMapping
from enum import Enum
from typing import TYPE_CHECKING, Any

from tidegate.errors import Invalid
from tidegate.sdk.configuration.options import is_airflow2, is_from_airflow

if TYPE_CHECKING:
    from tidegate.model.manifest import ParamSpec


class Unset(Enum):
    """Stands for an argument that was not given, where None is a value."""

    NOTSET = "NOTSET"


NOTSET = Unset.NOTSET


class Param:
    """A default, and the keywords of a JSON Schema: `Param(5, type="integer", minimum=1)`."""

    def __init__(
        self,
        default: Any = NOTSET,
        description: str | None = None,
        source: str | None = None,
        **keywords: Any,
    ) -> None:
        self.value = default
        self.description = description
        self.source = source
        self.schema: dict[str, Any] = keywords.get("schema", keywords)

    def __repr__(self) -> str:
        return f"Param({self.value!r})" if self.value is not NOTSET else "Param()"

    @property
    def has_value(self) -> bool:
        return self.value is not NOTSET and self.value is not None

    def resolve(self, value: Any = NOTSET, suppress_exception: bool = False) -> Any:
        """The given value, or else the default, if the schema allows it."""
        from tidegate.scheduling.params import violation

        value = self.value if value is NOTSET else value
        cause = "it has no value" if value is NOTSET else violation(self.schema, value)
        if cause and not suppress_exception:
            raise Invalid(f"The param is not valid: {cause}.")
        return None if cause else value

    def dump(self) -> dict[str, Any]:
        value = None if self.value is NOTSET else self.value
        return {"value": value, "description": self.description, "schema": self.schema}


class ParamsDict(MutableMapping[str, Any]):
    """Holds params. Indexing gives a value; `items` and `values` give `Param`s, as in Airflow."""

    def __init__(
        self, dict_obj: Mapping[str, Any] | None = None, suppress_exception: bool = False
    ) -> None:
        self._params: dict[str, Param] = {}
        self.suppress_exception = suppress_exception
        self.update(dict_obj or {})

    def __getitem__(self, key: str) -> Any:
        return self._params[key].resolve(suppress_exception=self.suppress_exception)

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(value, Param):
            param = copy.copy(self._params.get(key) or Param())
            param.value, value = value, param
        self._params[key] = value

    def __delitem__(self, key: str) -> None:
        del self._params[key]

    def __contains__(self, key: object) -> bool:
        return key in self._params

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __repr__(self) -> str:
        return repr(self.dump())

    def get_param(self, key: str) -> Param:
        return self._params[key]

    def items(self) -> Any:
        return self._params.items()

    def values(self) -> Any:
        return self._params.values()

    def update(self, other: Any = (), /, **more: Any) -> None:
        super().update(other.items() if isinstance(other, Mapping) else other, **more)

    def dump(self) -> dict[str, Any]:
        return {name: param.dump()["value"] for name, param in self._params.items()}

    def validate(self) -> dict[str, Any]:
        return {name: param.resolve() for name, param in self._params.items()}


class TaskParams(ParamsDict):
    """A task's own params. Asked by name, it also has those of the DAG."""

    def __init__(self, own: Mapping[str, Any] | None, of_dag: Mapping[str, Any]) -> None:
        super().__init__(own)
        self._of_dag = of_dag

    def __getitem__(self, key: str) -> Any:
        return super().__getitem__(key) if key in self._params else self._of_dag[key]

    def __contains__(self, key: object) -> bool:
        return key in self._params or key in self._of_dag


def param_specs(params: Mapping[str, Any]) -> dict[str, ParamSpec]:
    """Raises `Invalid` for a schema that is none, and for a default that breaks its own."""
    declared = ParamsDict(params).items()
    return {name: _spec(name, param) for name, param in declared if not _is_constant(param)}


def _is_constant(param: Param) -> bool:
    """Airflow 2 takes any object as a param. Tasks get it from the DAG file, so none is stored."""
    try:
        json.dumps(param.dump()["value"], allow_nan=False)
    except (TypeError, ValueError):
        return is_airflow2()
    return False


def _spec(name: str, param: Param) -> ParamSpec:
    from tidegate.model.manifest import ParamSpec
    from tidegate.scheduling.params import schema_fault, violation

    if not isinstance(name, str):
        raise Invalid(f"The name of a param must be text, not {name!r}.")
    try:
        default, schema = json.loads(
            json.dumps([param.dump()["value"], param.schema], allow_nan=False)
        )
    except (TypeError, ValueError) as error:
        raise Invalid(f"The param {name} may hold only JSON values: {error}.") from None
    if fault := schema_fault(schema):
        raise Invalid(f"The schema of the param {name} is not valid: {fault}.")
    cause = violation(schema, default)
    # Airflow looks at a default only when a run is given nothing in its place.
    if cause and param.has_value and not is_from_airflow():
        raise Invalid(f"The default of the param {name} is not valid: {cause}.")
    return ParamSpec(
        # `Param(None, type="string")` is a common way to ask for a value.
        has_default=param.value is not NOTSET and not cause,
        default=default,
        description=param.description,
        constraints=schema,
    )

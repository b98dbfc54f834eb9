"""Instances of a project's classes, rebuilt from their fields.

Only classes of these few kinds are ever made, whatever name a stored value gives.
"""

import dataclasses
import pkgutil
from collections.abc import Callable
from enum import Enum
from typing import Any

from tidegate.errors import Invalid
from tidegate.runtime.context.formats.format import Format, of_kind


class Fields(dict[str, Any]):
    """Stands for an object whose class the reader lacks, as in another DAG or a later release."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The XCom's class is not known here, and {name} is no field.")
        return self[name]


def _found(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except Exception:  # Importing a module can raise anything.
        return None


def _name_of(value: object) -> str:
    kind = getattr(value, "__pydantic_generic_metadata__", {}).get("origin") or type(value)
    name = f"{kind.__module__}:{kind.__qualname__}"
    if _found(name) is not kind:
        raise Invalid(
            f"no other task could find the class {kind.__name__}. "
            "Define it at the top level of a file, outside any function"
        )
    return name


def _object_format(
    is_kind: Callable[[type], bool],
    write: Callable[[Any], dict[str, Any]],
    read: Callable[[Any, dict[str, Any]], Any],
) -> Format:
    def rebuilt(stored: dict[str, Any]) -> Any:
        kind, fields = _found(stored["class"]), stored["fields"]
        if isinstance(kind, type) and is_kind(kind):
            return read(kind, stored)
        return Fields(fields) if isinstance(fields, dict) else fields

    return Format(
        lambda value: is_kind(type(value)),
        lambda value: {"class": _name_of(value), **write(value)},
        rebuilt,
    )


def _parameters(kind: Any) -> dict[str, str | None]:
    """For each field of a dataclass or an attrs class, its name in the constructor."""
    if dataclasses.is_dataclass(kind):
        return {each.name: each.name if each.init else None for each in dataclasses.fields(kind)}
    fields = kind.__attrs_attrs__
    return {each.name: each.name.lstrip("_") if each.init else None for each in fields}


def _write_record(value: object) -> dict[str, Any]:
    names = (name for name in _parameters(type(value)) if hasattr(value, name))
    return {"fields": {name: getattr(value, name) for name in names}}


def _read_record(kind: Any, stored: dict[str, Any]) -> object:
    parameters = _parameters(kind)
    fields = {name: value for name, value in stored["fields"].items() if name in parameters}
    try:
        made = kind(**{key: value for name, value in fields.items() if (key := parameters[name])})
    except Exception:  # It takes more than its fields, or does not take back what it made.
        made = object.__new__(kind)
    # The constructor has converted them once already.
    for name, value in fields.items():
        object.__setattr__(made, name, value)
    return made


def _is_model(kind: type) -> bool:
    """By name, since a project's pydantic need not be Tidegate's."""
    bases = {(base.__module__, base.__name__) for base in kind.__mro__}
    return bool(bases & {("pydantic.main", "BaseModel"), ("pydantic.v1.main", "BaseModel")})


def _write_model(model: Any) -> dict[str, Any]:
    fields = dict(iter(model))
    given = model.model_fields_set if hasattr(model, "model_dump") else model.__fields_set__
    return {"fields": fields, "given": sorted(given)}


def _read_model(kind: Any, stored: dict[str, Any]) -> object:
    if "given" not in stored:
        return kind.model_validate(stored["fields"])
    construct = getattr(kind, "model_construct", None) or kind.construct
    return construct(_fields_set=set(stored["given"]), **stored["fields"])


def as_its_own_json(model: Any) -> dict[str, Any] | None:
    """For a model with a field, such as a URL, that only pydantic can write. None if that loses."""
    if not (_is_model(type(model)) and hasattr(model, "model_dump")):
        return None
    fields = model.model_dump(mode="json", by_alias=True, round_trip=True)
    same = type(model).model_validate(fields) == model
    return {"class": _name_of(model), "fields": fields} if same else None


def _read_member(stored: dict[str, Any]) -> object:
    kind = _found(stored["class"])
    return kind(stored["value"]) if isinstance(kind, type(Enum)) else stored["value"]


FORMATS = {
    "enum": Format(
        of_kind(Enum),
        lambda member: {"class": _name_of(member), "value": member.value},
        _read_member,
    ),
    "model": _object_format(_is_model, _write_model, _read_model),
    # Airflow's protocol for a class of one's own.
    "serialized": _object_format(
        lambda kind: hasattr(kind, "serialize") and hasattr(kind, "deserialize"),
        lambda value: {"fields": value.serialize(), "version": getattr(value, "__version__", 0)},
        lambda kind, stored: kind.deserialize(stored["fields"], stored["version"]),
    ),
    "record": _object_format(
        lambda kind: dataclasses.is_dataclass(kind) or hasattr(kind, "__attrs_attrs__"),
        _write_record,
        _read_record,
    ),
}

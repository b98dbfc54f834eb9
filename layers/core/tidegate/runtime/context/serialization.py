"""XCom values as JSON. What JSON lacks is an object that names its format, from a closed list."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any

from tidegate.errors import Invalid
from tidegate.model.xcom_text import FORMAT_TAG
from tidegate.runtime.context.formats import arrays, objects, standard

# The first that fits is used. Some of numpy's and pandas' classes extend the standard library's.
_BEFORE_JSON = {**arrays.FORMATS, "asset": standard.FORMATS["asset"], **objects.FORMATS}
_FORMATS = _BEFORE_JSON | standard.FORMATS


def dumps(value: object) -> str:
    """Raises `Invalid` for a value that `loads` could not give back."""
    try:
        text = json.dumps(_plain(value), separators=(",", ":"))
        if FORMAT_TAG in text:
            loads(text)
    except RecursionError:
        raise Invalid("it contains itself, or is nested too deeply") from None
    except (Invalid, MemoryError):
        raise
    except Exception as error:  # A class's own code has a part in this.
        raise Invalid(f"it could not be read back: {type(error).__name__}: {error}") from error
    return text


def loads(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_revived)


def _plain(value: Any, in_object: bool = False) -> Any:
    kind = type(value)
    if value is None or kind in (str, int, bool) or (kind is float and math.isfinite(value)):
        return value
    # As in Airflow, a member that is also text or a number is only that. A field keeps its type.
    if isinstance(value, Enum) and isinstance(value, str | int | float) and not in_object:
        return _plain(value.value)
    special = kind not in (list, dict) and _format_of(value, _BEFORE_JSON)
    if special:
        return _tagged(special, value, in_object or special in objects.FORMATS)
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping) and all(_is_plain_key(key, in_object) for key in value):
        return {key: _plain(item, in_object) for key, item in value.items()}
    if name := kind is not list and _format_of(value, standard.FORMATS):
        return _tagged(name, value, in_object)
    if isinstance(value, Sequence):  # A list, or such as the values of a mapped task.
        return [_plain(item, in_object) for item in value]
    raise Invalid(
        f"a value of type {kind.__name__} cannot be stored as JSON. Use plain values or a "
        "dataclass, or write the data to S3 and pass on its key"
    )


def _is_plain_key(key: object, in_object: bool) -> bool:
    return isinstance(key, str) and key != FORMAT_TAG and not (in_object and isinstance(key, Enum))


def _format_of(value: object, formats: Mapping[str, Any]) -> str | None:
    return next((name for name, each in formats.items() if each.fits(value)), None)


def _tagged(name: str, value: object, in_object: bool) -> dict[str, Any]:
    try:
        return {FORMAT_TAG: name, "value": _plain(_FORMATS[name].write(value), in_object)}
    except Invalid:
        with suppress(ValueError):
            if written := objects.as_its_own_json(value):
                return {FORMAT_TAG: name, "value": _plain(written)}
        raise


def _revived(stored: dict[str, Any]) -> Any:
    return _FORMATS[stored[FORMAT_TAG]].read(stored["value"]) if FORMAT_TAG in stored else stored

"""Variables as `airflow variables export` writes them."""

import json
from pathlib import Path

from tidegate.errors import Invalid


def read_variables(path: Path) -> dict[str, str]:
    try:
        return exported_variables(path.read_bytes(), path.name)
    except OSError as error:
        raise Invalid(f"{path.name} cannot be read: {error.strerror}.") from None


def exported_variables(content: bytes | str, source: str) -> dict[str, str]:
    """The export parses a value that is JSON, so such a value is turned back into text."""
    try:
        exported = json.loads(content)
    except ValueError as error:
        raise Invalid(f"{source} is not JSON: {error}.") from None
    if not isinstance(exported, dict):
        raise Invalid(f"{source} must hold one object, as `airflow variables export` writes.")
    return {key: _text(value) for key, value in sorted(exported.items())}


def _text(value: object) -> str:
    if isinstance(value, dict) and "value" in value and value.keys() <= {"value", "description"}:
        value = value["value"]
    return value if isinstance(value, str) else json.dumps(value, indent=2)

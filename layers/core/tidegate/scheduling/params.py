"""Checks a run's conf against the params of its DAG."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from tidegate.errors import Invalid
from tidegate.model.manifest import ParamSpec

if TYPE_CHECKING:
    from jsonschema import FormatChecker

_CAUSE_CHARS = 300


def check_conf(specs: Mapping[str, ParamSpec], conf: Mapping[str, Any]) -> None:
    """Keys that are no params pass, as in Airflow. Defaults were checked when the DAG loaded."""
    for name, spec in specs.items():
        if name not in conf:
            if not spec.has_default:
                raise Invalid(f"The param {name} has no default. Give it a value in conf.")
        elif cause := violation(spec.constraints, conf[name]):
            raise Invalid(f"The value of the param {name} is not valid: {cause}.")


def violation(schema: dict[str, Any], value: Any) -> str | None:
    """Why the value does not meet the JSON Schema, if it does not."""
    if not schema:
        return None
    # These are slow to import, and most DAGs have no schema.
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    kind = validators.validator_for(schema, default=Draft202012Validator)
    # With a registry of its own, it never fetches a `$ref` from the network.
    validator = kind(schema, format_checker=_formats(), registry=Registry())
    try:
        error = exceptions.best_match(validator.iter_errors(value))
    except Unresolvable as missing:
        return f"its schema refers to {missing.ref}, which is not part of it"
    if error is None:
        return None
    place = f"at {error.json_path}, " if error.absolute_path else ""
    # The message starts with the value, which may be long, and ends with the cause.
    return f"{place}{error.message[-_CAUSE_CHARS:]}"


def schema_fault(schema: dict[str, Any]) -> str | None:
    """Why this is not a JSON Schema, if it is not."""
    if not schema:
        return None
    from jsonschema import Draft202012Validator, SchemaError, validators

    try:
        validators.validator_for(schema, default=Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"at {error.json_path}, {error.message}"
    return None


@cache
def _formats() -> "FormatChecker":
    from jsonschema import FormatChecker

    # Named, so that the answer does not depend on which optional packages are installed.
    formats = FormatChecker(["date", "email", "idn-email", "ipv4", "ipv6", "regex", "uuid"])
    formats.checks("date-time", raises=ValueError)(
        lambda text: not isinstance(text, str) or bool(datetime.fromisoformat(text))
    )
    return formats

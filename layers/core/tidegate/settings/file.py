"""Reads `tidegate.toml`, and explains a mistake in it in one sentence."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import (
    ValidationError,
)
from pydantic_core import ErrorDetails

from tidegate.errors import Invalid
from tidegate.settings.console import Console, IdentityProvider
from tidegate.settings.profiles import (
    Profile,
    Statement,
)
from tidegate.settings.project import Settings
from tidegate.settings.values import suggestion

FILE_NAME = "tidegate.toml"
STAGE_VARIABLE = "TIDEGATE_STAGE"


def load_settings(project: Path, stage: str | None = None) -> Settings:
    """Read a project's settings for a stage, by default the one named in `TIDEGATE_STAGE`.

    A stage that does not name its own stack gets `<stack>-<stage>`, so two never share one.
    """
    stage = stage or os.environ.get(STAGE_VARIABLE) or None
    shared = {"stack": _stack_name(project.resolve().name), **_read(project / FILE_NAME)}
    stages = shared.pop("stages", {})
    if not isinstance(stages, dict) or not all(isinstance(s, dict) for s in stages.values()):
        raise Invalid(f"{FILE_NAME}: write each stage as a table, such as [stages.prod].")
    if stage and stages and stage not in stages:
        raise Invalid(f"{FILE_NAME} has no [stages.{stage}]{suggestion(stage, stages) or '.'}")

    base = _validate(shared, within=())
    # Every stage is checked, so that a mistake in one shows before the day it is deployed.
    staged = {
        name: _validate(
            _merge({**shared, "stack": _stack_name(f"{base.stack}-{name}")}, overrides),
            within=("stages", name),
        )
        for name, overrides in (stages or ({stage: {}} if stage else {})).items()
    }
    return staged[stage] if stage else base


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise Invalid(f"{FILE_NAME} is not UTF-8: save it with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{FILE_NAME} is not valid TOML: {error}.") from None
    except OSError as error:
        raise Invalid(f"{FILE_NAME} cannot be read: {error.strerror}.") from None


def _stack_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")
    return (name if name[:1].isalpha() else f"tidegate-{name}")[:128].rstrip("-")


def _merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge key by key; any other value is replaced."""
    merged = dict(base)
    for key, value in overrides.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both_tables else value
    return merged


def _validate(values: Mapping[str, Any], within: tuple[str, ...]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise Invalid(f"{FILE_NAME}: {_explain(first, within)}") from None


def _explain(error: ErrorDetails, within: tuple[str, ...]) -> str:
    path = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    key = ".".join([*within, *path])
    if error["type"] == "extra_forbidden":
        nested = (
            (Console, IdentityProvider) if path[0] == "console" else (Profile, Profile, Statement)
        )
        table = (Settings, *nested)[len(path) - 1]
        known = [*table.model_fields, *(["stages"] if key == path[0] else [])]
        hint = suggestion(path[-1], known) or f"; the keys here are {', '.join(known)}."
        return f"unknown key {key!r}{hint}"
    if error["type"] == "missing":
        return f"{key} is missing."
    if error["type"] == "value_error":
        reason = error["msg"].removeprefix("Value error, ")
        return f"{key}: {reason}{'' if reason.endswith('?') else '.'}"
    expected = _PLAIN_WORDS.get(error["type"], error["msg"].removeprefix("Input "))
    return f"{key} {expected}, not {error['input']!r}."


_PLAIN_WORDS = {
    "dict_type": "should be a table",
    "model_type": "should be a table",
    "tuple_type": "should be a list",
    "too_short": "should list at least one value",
    "int_parsing": "should be a whole number",
    "bool_parsing": "should be true or false",
}

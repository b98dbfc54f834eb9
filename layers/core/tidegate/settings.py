"""A project's `tidegate.toml`. Every key is optional, and so is the file."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import pendulum
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import ErrorDetails

from tidegate import limits
from tidegate.errors import Invalid

FILE_NAME = "tidegate.toml"
STAGE_VARIABLE = "TIDEGATE_STAGE"
DEFAULT_PROFILE = "default"

# The only periods that CloudWatch Logs accepts.
LogRetentionDays = Literal[
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
]  # fmt: skip

# Lambda refuses a function that sets one of these.
_LAMBDA_VARIABLES = re.compile(
    r"AWS_(REGION|DEFAULT_REGION|EXECUTION_ENV|ACCESS_KEY(_ID)?|SECRET_ACCESS_KEY|SESSION_TOKEN"
    r"|LAMBDA_(FUNCTION_.*|LOG_(GROUP|STREAM)_NAME|RUNTIME_API|INITIALIZATION_TYPE))"
    r"|LAMBDA_(TASK_ROOT|RUNTIME_DIR)"
)


def _matching(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} is not {expected}")
        return value

    return AfterValidator(check)


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _settable_variable(name: str) -> str:
    if name.startswith("TIDEGATE_") or _LAMBDA_VARIABLES.fullmatch(name):
        raise ValueError(f"{name} is set for you and cannot be changed")
    return name


_StackName = Annotated[
    str,
    _matching(
        r"[A-Za-z][A-Za-z0-9-]{0,127}",
        "a stack name: up to 128 letters, digits and hyphens, starting with a letter",
    ),
]
_BucketName = Annotated[
    str,
    _matching(
        r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?",
        "a bucket's short name: up to 63 lower-case letters, digits and inner hyphens",
    ),
]
_ProfileName = Annotated[
    str,
    _matching(r"[A-Za-z0-9_-]{1,24}", "a profile name: up to 24 letters, digits, '-' and '_'"),
]
_TopicArn = Annotated[
    str, _matching(r"arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+", "the ARN of a standard SNS topic")
]
_VariableName = Annotated[
    str,
    _matching(r"[A-Za-z][A-Za-z0-9_]+", "a name that Lambda accepts for an environment variable"),
    AfterValidator(_settable_variable),
]
_Action = Annotated[str, _matching(r"\*|[\w-]+:[\w*?]+", "an IAM action such as 's3:GetObject'")]
_Resource = Annotated[str, _matching(r"\*|arn:.+", "an ARN or '*'")]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Statement(_Table):
    """One statement of a worker's IAM policy."""

    actions: Annotated[tuple[_Action, ...], BeforeValidator(_one_or_many), Field(min_length=1)]
    resources: Annotated[tuple[_Resource, ...], BeforeValidator(_one_or_many), Field(min_length=1)]
    effect: Literal["Allow", "Deny"] = "Allow"
    conditions: dict[str, dict[str, str | list[str]]] = {}


class Profile(_Table):
    """Where tasks run. Each profile is one worker function with a role of its own."""

    # Lambda's range, in MB.
    memory: int = Field(default=1024, ge=128, le=10_240)
    # In seconds.
    timeout: int = Field(default=limits.LAMBDA_SECONDS, ge=1, le=limits.LAMBDA_SECONDS)
    environment: dict[_VariableName, Annotated[str, BeforeValidator(_as_text)]] = {}
    statements: tuple[Statement, ...] = ()


class Settings(_Table):
    """The settings in force for one stage."""

    stack: _StackName = "tidegate"
    timezone: str = "UTC"
    schedule_semantics: Literal["tidegate", "airflow3", "airflow2"] = "tidegate"
    start_paused: bool = False
    catchup_from: datetime | None = None
    buckets: Annotated[tuple[_BucketName, ...], BeforeValidator(_one_or_many)] = ()
    alert_topic: _TopicArn | None = None
    max_runs_per_hour: int = Field(default=1000, ge=1)
    # Slots by name. As in Airflow, -1 means no limit.
    pools: dict[str, Annotated[int, Field(ge=-1, le=limits.POOL_SLOTS)]] = {}
    max_workers: int | None = Field(default=None, ge=1)
    log_retention_days: LogRetentionDays = 30
    keep_data: bool = True
    profiles: dict[_ProfileName, Profile] = Field(default={}, validate_default=True)

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str) -> str:
        known = {zone.lower(): zone for zone in pendulum.timezones()}
        if name.lower() not in known:
            raise ValueError(f"{name!r} is not a time zone{_suggestion(name, known.values())}")
        return known[name.lower()]

    @field_validator("catchup_from", mode="before")
    @classmethod
    def _moment(cls, value: object, info: ValidationInfo) -> datetime | None:
        if value is None:
            return None
        text = value.isoformat() if isinstance(value, date) else str(value).strip()
        try:
            moment = datetime.fromisoformat(re.sub(r"\s+(?=[+-]\d|Z$)", "", text))
        except ValueError:
            raise ValueError(
                f"{text!r} is not a date such as 2026-01-31 or 2026-01-31 09:00+01:00"
            ) from None
        if moment.tzinfo:
            return moment
        return moment.replace(tzinfo=pendulum.timezone(info.data.get("timezone", "UTC")))

    @field_validator("buckets")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    @field_validator("profiles")
    @classmethod
    def _with_default(cls, profiles: dict[str, Profile]) -> dict[str, Profile]:
        return {DEFAULT_PROFILE: Profile(), **profiles}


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
        raise Invalid(f"{FILE_NAME} has no [stages.{stage}]{_suggestion(stage, stages) or '.'}")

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
        table = Settings if len(path) == 1 else Profile if len(path) == 3 else Statement
        known = [*table.model_fields, *(["stages"] if key == path[0] else [])]
        hint = _suggestion(path[-1], known) or f"; the keys here are {', '.join(known)}."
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


def _suggestion(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""

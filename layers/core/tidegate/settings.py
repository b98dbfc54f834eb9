"""A project's `tidegate.toml`. Every key is optional, and so is the file."""

import difflib
import os
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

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
from tidegate.model.container_sizes import fargate_size
from tidegate.model.manifest import Placement

FILE_NAME = "tidegate.toml"
STAGE_VARIABLE = "TIDEGATE_STAGE"
DEFAULT_PROFILE = "default"

Executor = Literal["lambda", "queue", "container"]
EXECUTORS: tuple[Executor, ...] = get_args(Executor)
_AIRFLOW_EXECUTORS: dict[str, Executor] = {
    "LocalExecutor": "lambda",
    "CeleryExecutor": "queue",
    "KubernetesExecutor": "container",
}
# The default profile may set any of these, since it serves every executor that has no other.
_WITHOUT_EFFECT = {
    "lambda": ("cpu", "image", "public_ip"),
    "queue": ("memory", "timeout", "cpu", "image", "subnets", "security_groups", "public_ip"),
    "container": ("timeout",),
}

# Those that Lambda has and Tidegate runs on.
PythonVersion = Literal["3.11", "3.12", "3.13", "3.14"]
Architecture = Literal["arm64", "x86_64"]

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


def _inside_project(name: str) -> str:
    path = posixpath.normpath(name.strip().replace("\\", "/") or "/")
    if path.startswith("/") or path.partition("/")[0] == "..":
        raise ValueError(f"{name!r} is not a path inside the project. Move it there, or link to it")
    return path


_ProjectPath = Annotated[str, AfterValidator(_inside_project)]
_SecretsPrefix = Annotated[
    str,
    BeforeValidator(lambda value: value.strip().strip("/") if isinstance(value, str) else value),
    _matching(r"[\w.-]+(/[\w.-]+)*", "the start of a secret's name, such as 'airflow'"),
]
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
_Image = Annotated[str, _matching(r"[\w./:@-]{1,255}", "an image such as 'python:3.13-slim'")]
_Subnet = Annotated[str, _matching(r"subnet-[0-9a-f]{8,17}", "a subnet's id")]
_SecurityGroup = Annotated[str, _matching(r"sg-[0-9a-f]{8,17}", "a security group's id")]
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
    """Where tasks run, and as whom: each profile has a role of its own."""

    executor: Executor = "lambda"
    # In MiB.
    memory: int = Field(default=1024, ge=128)
    # A function's, in seconds.
    timeout: int = Field(default=limits.LAMBDA_SECONDS, ge=1, le=limits.LAMBDA_SECONDS)
    # A container's, in vCPUs.
    cpu: float = Field(default=0.5, gt=0)
    image: _Image | None = None
    subnets: Annotated[
        tuple[_Subnet, ...], BeforeValidator(_one_or_many), Field(max_length=16)
    ] = ()
    security_groups: Annotated[
        tuple[_SecurityGroup, ...], BeforeValidator(_one_or_many), Field(max_length=5)
    ] = ()
    public_ip: bool = False
    environment: dict[_VariableName, Annotated[str, BeforeValidator(_as_text)]] = {}
    statements: tuple[Statement, ...] = ()
    # A file in the project. The default profile's takes the place of requirements.txt, and any
    # other adds to that one.
    requirements: Annotated[str, _matching(r".*\S.*", "the name of a file")] | None = None


def _has_function(name: str, profile: Profile) -> bool:
    """The default profile's also runs timetables, checks and callbacks."""
    return name == DEFAULT_PROFILE or profile.executor == "lambda"


def _profile_faults(name: str, profile: Profile) -> Iterator[str]:
    if name in EXECUTORS and profile.executor != name:
        yield f'{name} is named after an executor, so it needs executor = "{name}"'
    for key in () if name == DEFAULT_PROFILE else _WITHOUT_EFFECT[profile.executor]:
        if getattr(profile, key) != Profile.model_fields[key].default:
            yield f"{name}.{key} has no effect on the {profile.executor} executor"
    if _has_function(name, profile) and profile.memory > limits.LAMBDA_MEMORY:
        yield (
            f"{name}.memory is past Lambda's {limits.LAMBDA_MEMORY} MB. "
            'For more, add a profile with executor = "container"'
        )
    if bool(profile.subnets) != bool(profile.security_groups):
        yield f"{name} needs both subnets and security_groups, or neither"
    try:
        fargate_size(profile.cpu, profile.memory)
    except Invalid as error:
        yield f"{name}: {str(error).removesuffix('.')}"


class Settings(_Table):
    """The settings in force for one stage."""

    stack: _StackName = "tidegate"
    timezone: str = "UTC"
    schedule_semantics: Literal["tidegate", "airflow3", "airflow2"] = "tidegate"
    dags_folder: _ProjectPath = "dags"
    plugins_folder: _ProjectPath = "plugins"
    # What ships besides those two and `include/`.
    include: Annotated[tuple[_ProjectPath, ...], BeforeValidator(_one_or_many)] = ()
    variables_file: _ProjectPath | None = None
    secrets_prefix: _SecretsPrefix | None = None
    start_paused: bool = False
    catchup_from: datetime | None = None
    buckets: Annotated[tuple[_BucketName, ...], BeforeValidator(_one_or_many)] = ()
    alert_topic: _TopicArn | None = None
    max_runs_per_hour: int = Field(default=1000, ge=1)
    # Slots by name. As in Airflow, -1 means no limit.
    pools: dict[str, Annotated[int, Field(ge=-1, le=limits.POOL_SLOTS)]] = {}
    max_workers: int | None = Field(default=None, ge=1)
    # For runs, their logs and events. 0 keeps them for good.
    retention_days: int = Field(default=90, ge=0, le=limits.RETENTION_DAYS)
    log_retention_days: LogRetentionDays = 30
    keep_data: bool = True
    profiles: dict[_ProfileName, Profile] = Field(default={}, validate_default=True)
    # For a task that names none. It takes whatever a task's `executor` does.
    executor: str = DEFAULT_PROFILE
    # Likewise, for a task that needs more time or memory than its Lambda function has.
    long_tasks: str | None = None
    python: Annotated[PythonVersion, BeforeValidator(_as_text)] = "3.13"
    architecture: Architecture = "arm64"
    # What `airflow.configuration.conf` gives, by section and key.
    airflow: dict[str, dict[str, Annotated[str, BeforeValidator(_as_text)]]] = {}

    @property
    def functions(self) -> dict[str, Profile]:
        """The profiles that have a worker function."""
        return {name: each for name, each in self.profiles.items() if _has_function(name, each)}

    def placement(self, executor: str) -> Placement | None:
        """What a value of `executor` stands for, if anything."""
        return _placement(executor, self.profiles)

    @field_validator("executor", "long_tasks")
    @classmethod
    def _known_executor(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name is None or not (profiles := info.data.get("profiles")):
            return name
        if not (placement := _placement(name, profiles)):
            hint = _suggestion(name, [*EXECUTORS, *profiles])
            raise ValueError(f"{name!r} is neither an executor nor a profile{hint}")
        if info.field_name == "long_tasks" and placement.executor == "lambda":
            raise ValueError(f'{name!r} runs on Lambda. Name a profile with executor = "container"')
        return name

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
        for name, profile in profiles.items():
            if fault := next(_profile_faults(name, profile), None):
                raise ValueError(fault)
        return {DEFAULT_PROFILE: Profile(), **profiles}


def _placement(name: str, profiles: Mapping[str, Profile]) -> Placement | None:
    if name not in profiles:
        name = _AIRFLOW_EXECUTORS.get(name.rpartition(".")[2], name)
    if name in profiles:
        return Placement(executor=profiles[name].executor, profile=name)
    return next((Placement(executor=each) for each in EXECUTORS if each == name), None)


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

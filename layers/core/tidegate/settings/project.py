"""The top level of the settings."""

import posixpath
import re
from datetime import date, datetime
from typing import Annotated, Literal

import pendulum
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
)

from tidegate import limits
from tidegate.model.manifest import Placement
from tidegate.settings.console import Console
from tidegate.settings.profiles import (
    DEFAULT_PROFILE,
    EXECUTORS,
    Profile,
    ProfileName,
    has_function,
    placement_of,
    profile_faults,
)
from tidegate.settings.values import Table, as_text, matching, one_or_many, suggestion

PythonVersion = Literal["3.11", "3.12", "3.13", "3.14"]
Architecture = Literal["arm64", "x86_64"]

# The only periods that CloudWatch Logs accepts.
LogRetentionDays = Literal[
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
]  # fmt: skip


def _inside_project(name: str) -> str:
    path = posixpath.normpath(name.strip().replace("\\", "/") or "/")
    if path.startswith("/") or path.partition("/")[0] == "..":
        raise ValueError(f"{name!r} is not a path inside the project. Move it there, or link to it")
    return path


_ProjectPath = Annotated[str, AfterValidator(_inside_project)]
_SecretsPrefix = Annotated[
    str,
    BeforeValidator(lambda value: value.strip().strip("/") if isinstance(value, str) else value),
    matching(r"[\w.-]+(/[\w.-]+)*", "the start of a secret's name, such as 'airflow'"),
]
_StackName = Annotated[
    str,
    matching(
        r"[A-Za-z][A-Za-z0-9-]{0,127}",
        "a stack name: up to 128 letters, digits and hyphens, starting with a letter",
    ),
]
_BucketName = Annotated[
    str,
    matching(
        r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?",
        "a bucket's short name: up to 63 lower-case letters, digits and inner hyphens",
    ),
]
_TopicArn = Annotated[
    str, matching(r"arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+", "the ARN of a standard SNS topic")
]


class Settings(Table):
    """The settings in force for one stage."""

    stack: _StackName = "tidegate"
    timezone: str = "UTC"
    schedule_semantics: Literal["tidegate", "airflow3", "airflow2"] = "tidegate"
    dags_folder: _ProjectPath = "dags"
    plugins_folder: _ProjectPath = "plugins"
    # What ships besides those two and `include/`.
    include: Annotated[tuple[_ProjectPath, ...], BeforeValidator(one_or_many)] = ()
    # DAG files that ship, but are not loaded.
    leave_out: Annotated[tuple[_ProjectPath, ...], BeforeValidator(one_or_many)] = ()
    variables_file: _ProjectPath | None = None
    secrets_prefix: _SecretsPrefix | None = None
    start_paused: bool = False
    catchup_from: datetime | None = None
    buckets: Annotated[tuple[_BucketName, ...], BeforeValidator(one_or_many)] = ()
    alert_topic: _TopicArn | None = None
    max_runs_per_hour: int = Field(default=1000, ge=1)
    # Slots by name. As in Airflow, -1 means no limit.
    pools: dict[str, Annotated[int, Field(ge=-1, le=limits.POOL_SLOTS)]] = Field(default={})
    max_workers: int | None = Field(default=None, ge=1)
    # For runs, their logs and events. 0 keeps them for good.
    retention_days: int = Field(default=90, ge=0, le=limits.RETENTION_DAYS)
    log_retention_days: LogRetentionDays = 30
    keep_data: bool = True
    console: Console = Console()
    profiles: dict[ProfileName, Profile] = Field(default={}, validate_default=True)
    # For a task that names none. It takes whatever a task's `executor` does.
    executor: str = DEFAULT_PROFILE
    # Likewise, for a task that needs more time or memory than its Lambda function has.
    long_tasks: str | None = None
    python: Annotated[PythonVersion, BeforeValidator(as_text)] = "3.13"
    architecture: Architecture = "arm64"
    # What `airflow.configuration.conf` gives, by section and key.
    airflow: dict[str, dict[str, Annotated[str, BeforeValidator(as_text)]]] = Field(default={})

    @property
    def functions(self) -> dict[str, Profile]:
        """The profiles that have a worker function."""
        return {name: each for name, each in self.profiles.items() if has_function(name, each)}

    def placement(self, executor: str) -> Placement | None:
        """What a value of `executor` stands for, if anything."""
        return placement_of(executor, self.profiles)

    @field_validator("executor", "long_tasks")
    @classmethod
    def _known_executor(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name is None or not (profiles := info.data.get("profiles")):
            return name
        if not (placement := placement_of(name, profiles)):
            hint = suggestion(name, [*EXECUTORS, *profiles])
            raise ValueError(f"{name!r} is neither an executor nor a profile{hint}")
        if info.field_name == "long_tasks" and placement.executor == "lambda":
            raise ValueError(f'{name!r} runs on Lambda. Name a profile with executor = "container"')
        return name

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str) -> str:
        known = {zone.lower(): zone for zone in pendulum.timezones()}
        if name.lower() not in known:
            raise ValueError(f"{name!r} is not a time zone{suggestion(name, known.values())}")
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
            if fault := next(profile_faults(name, profile), None):
                raise ValueError(fault)
        return {DEFAULT_PROFILE: Profile(), **profiles}

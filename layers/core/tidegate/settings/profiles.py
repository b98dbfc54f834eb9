"""`[profiles.*]`: where tasks run, and as whom."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
)

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.container_sizes import fargate_size
from tidegate.model.manifest import Placement
from tidegate.settings.values import Table, as_text, matching, one_or_many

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

# Lambda refuses a function that sets one of these.
_LAMBDA_VARIABLES = re.compile(
    r"AWS_(REGION|DEFAULT_REGION|EXECUTION_ENV|ACCESS_KEY(_ID)?|SECRET_ACCESS_KEY|SESSION_TOKEN"
    r"|LAMBDA_(FUNCTION_.*|LOG_(GROUP|STREAM)_NAME|RUNTIME_API|INITIALIZATION_TYPE))"
    r"|LAMBDA_(TASK_ROOT|RUNTIME_DIR)"
)


def _settable_variable(name: str) -> str:
    if name.startswith("TIDEGATE_") or _LAMBDA_VARIABLES.fullmatch(name):
        raise ValueError(f"{name} is set for you and cannot be changed")
    return name


ProfileName = Annotated[
    str,
    matching(r"[A-Za-z0-9_-]{1,24}", "a profile name: up to 24 letters, digits, '-' and '_'"),
]
_VariableName = Annotated[
    str,
    matching(r"[A-Za-z][A-Za-z0-9_]+", "a name that Lambda accepts for an environment variable"),
    AfterValidator(_settable_variable),
]
_Image = Annotated[str, matching(r"[\w./:@-]{1,255}", "an image such as 'python:3.13-slim'")]
_Subnet = Annotated[str, matching(r"subnet-[0-9a-f]{8,17}", "a subnet's id")]
_SecurityGroup = Annotated[str, matching(r"sg-[0-9a-f]{8,17}", "a security group's id")]
_Action = Annotated[str, matching(r"\*|[\w-]+:[\w*?]+", "an IAM action such as 's3:GetObject'")]
_Resource = Annotated[str, matching(r"\*|arn:.+", "an ARN or '*'")]


class Statement(Table):
    """One statement of a worker's IAM policy."""

    actions: Annotated[tuple[_Action, ...], BeforeValidator(one_or_many), Field(min_length=1)]
    resources: Annotated[tuple[_Resource, ...], BeforeValidator(one_or_many), Field(min_length=1)]
    effect: Literal["Allow", "Deny"] = "Allow"
    conditions: dict[str, dict[str, str | list[str]]] = Field(default={})


class Profile(Table):
    """Where tasks run, and as whom: each profile has a role of its own."""

    executor: Executor = "lambda"
    # In MiB.
    memory: int = Field(default=1024, ge=128)
    # A function's, in seconds.
    timeout: int = Field(default=limits.LAMBDA_SECONDS, ge=1, le=limits.LAMBDA_SECONDS)
    # A container's, in vCPUs.
    cpu: float = Field(default=0.5, gt=0)
    image: _Image | None = None
    subnets: Annotated[tuple[_Subnet, ...], BeforeValidator(one_or_many), Field(max_length=16)] = ()
    security_groups: Annotated[
        tuple[_SecurityGroup, ...], BeforeValidator(one_or_many), Field(max_length=5)
    ] = ()
    public_ip: bool = False
    environment: dict[_VariableName, Annotated[str, BeforeValidator(as_text)]] = Field(default={})
    statements: tuple[Statement, ...] = ()
    # A file in the project. The default profile's takes the place of requirements.txt, and any
    # other adds to that one.
    requirements: Annotated[str, matching(r".*\S.*", "the name of a file")] | None = None


def has_function(name: str, profile: Profile) -> bool:
    """The default profile's also runs timetables, checks and callbacks."""
    return name == DEFAULT_PROFILE or profile.executor == "lambda"


def profile_faults(name: str, profile: Profile) -> Iterator[str]:
    if name in EXECUTORS and profile.executor != name:
        yield f'{name} is named after an executor, so it needs executor = "{name}"'
    for key in () if name == DEFAULT_PROFILE else _WITHOUT_EFFECT[profile.executor]:
        if getattr(profile, key) != Profile.model_fields[key].default:
            yield f"{name}.{key} has no effect on the {profile.executor} executor"
    if has_function(name, profile) and profile.memory > limits.LAMBDA_MEMORY:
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


def placement_of(name: str, profiles: Mapping[str, Profile]) -> Placement | None:
    if name not in profiles:
        name = _AIRFLOW_EXECUTORS.get(name.rpartition(".")[2], name)
    if name in profiles:
        return Placement(executor=profiles[name].executor, profile=name)
    return next((Placement(executor=each) for each in EXECUTORS if each == name), None)

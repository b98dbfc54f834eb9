"""The two places where the functions run. Nothing else differs between their stacks."""

import platform
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from tidegate.settings import Architecture, Settings

TargetName = Literal["lambda", "host"]


@dataclass(frozen=True)
class Target:
    name: TargetName
    python: str
    architecture: Architecture
    platform: str


def lambda_target(python: str, architecture: Architecture) -> Target:
    # Lambda's Python 3.11 is on Amazon Linux 2, whose glibc is 2.26, and uv knows none between
    # 2.17 and 2.28. Later ones are on Amazon Linux 2023.
    glibc = "2_17" if python == "3.11" else "2_34"
    machine = "aarch64" if architecture == "arm64" else "x86_64"
    return Target("lambda", python, architecture, f"{machine}-manylinux_{glibc}")


def target_of(name: TargetName, settings: Settings) -> Target:
    return HOST if name == "host" else lambda_target(settings.python, settings.architecture)


LAMBDA = target_of("lambda", Settings())

HOST = Target(
    "host",
    f"{sys.version_info.major}.{sys.version_info.minor}",
    "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "x86_64",
    sysconfig.get_platform(),
)

TARGETS: dict[TargetName, Target] = {target.name: target for target in (LAMBDA, HOST)}


def target_for(environment: Mapping[str, str]) -> Target:
    """An emulator on this machine runs the functions with this machine's Python."""
    endpoint = urlsplit(environment.get("AWS_ENDPOINT_URL", ""))
    return HOST if endpoint.hostname in ("127.0.0.1", "::1", "localhost") else LAMBDA

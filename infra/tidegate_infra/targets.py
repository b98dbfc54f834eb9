"""The two places where the functions run. Nothing else differs between their stacks."""

import platform
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

TargetName = Literal["lambda", "host"]


@dataclass(frozen=True)
class Target:
    name: TargetName
    python: str
    architecture: Literal["arm64", "x86_64"]
    platform: str


# Lambda's Python 3.13 is on Amazon Linux 2023, whose glibc is 2.34.
LAMBDA = Target("lambda", "3.13", "arm64", "aarch64-manylinux_2_34")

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

"""The two places where the functions run. Nothing else differs between their stacks."""

import platform
import sys
import sysconfig
from dataclasses import dataclass
from typing import Literal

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

"""Third-party packages: which ones the library needs, and fetching them with uv."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from tidegate.errors import Refused
from tidegate_infra.targets import HOST, Target

# Lambda's runtime has these. Leaving them out frees over 20 MB of a worker's 250.
AWS_SDK = frozenset({"boto3", "botocore", "s3transfer"})
# What is compiled on this machine would not load on Lambda, so only plain Python may build.
_NO_COMPILERS = dict.fromkeys(("CC", "CXX", "FC", "CARGO", "RUSTC"), "false")
# uv caches a build by its settings. This one keeps ours apart from those that had a compiler.
_BUILDS_APART = ("--config-setting", "tidegate=pure")


class UvFailed(Refused):
    def __init__(self, target: Target, said: str) -> None:
        where = f"Python {target.python} on {target.architecture}"
        super().__init__(f"Packages could not be installed for {where}:\n{said}")
        self.said = said


def dependencies(name: str) -> list[Requirement]:
    """What an installed package always needs, without its extras."""
    required = (Requirement(line) for line in metadata.requires(name) or ())
    return [each for each in required if not each.marker or each.marker.evaluate({"extra": ""})]


@cache
def installed_versions(*, with_sdk: bool) -> dict[str, str]:
    """Everything that the library needs, at the versions of the running environment."""
    versions: dict[str, str] = {}
    waiting = dependencies("tidegate")
    while waiting:
        name = canonicalize_name(waiting.pop().name)
        if name not in versions and (with_sdk or name not in AWS_SDK):
            versions[name] = metadata.version(name)
            waiting += dependencies(name)
    return dict(sorted(versions.items()))


def pins(*, with_sdk: bool) -> list[str]:
    return [f"{name}=={version}" for name, version in installed_versions(with_sdk=with_sdk).items()]


def install(
    lines: Iterable[str], folder: Path, target: Target, *, cwd: Path, fresh: bool = False
) -> None:
    """Unpack exactly the packages in these lines of a requirements file."""
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "pinned.txt")
        listing.write_text("\n".join(lines), encoding="utf-8")
        arguments = ["install", "--no-deps", f"--target={folder}", f"--requirements={listing}"]
        uv_pip([*arguments, *["--refresh"] * fresh], target, cwd)


def uv_pip(arguments: list[str], target: Target, cwd: Path) -> None:
    options = ["--quiet", "--color=never", "--python", sys.executable, *_BUILDS_APART]
    if target != HOST:
        options += ["--python-platform", target.platform, "--python-version", target.python]
    done = _uv(["pip", *arguments, *options], cwd)
    if done.returncode:
        raise UvFailed(target, done.stderr)


def find_python(version: str) -> str | None:
    """An interpreter of this version, if the machine has one."""
    if version == HOST.python:
        return sys.executable
    found = _uv(["python", "find", "--no-project", "--offline", f"cpython@{version}"], Path.cwd())
    return found.stdout.strip() or None


def _uv(arguments: list[str], cwd: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [find_uv_bin(), "--no-python-downloads", *arguments],
        cwd=cwd,
        env=os.environ | _NO_COMPILERS,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )

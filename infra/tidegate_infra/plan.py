"""From a project folder to all that the constructs need. A mistake in the project shows here."""

import sys
from dataclasses import dataclass
from pathlib import Path

from tidegate.errors import Invalid
from tidegate.loading import load_project
from tidegate.loading.folder import require_folders
from tidegate.model import codec
from tidegate.settings import load_settings
from tidegate_infra.bundles import Bundles, build_bundles
from tidegate_infra.cache import cached
from tidegate_infra.needs import needs_for, warnings_of
from tidegate_infra.requirements import host_path
from tidegate_infra.shape import Shape, shape_of
from tidegate_infra.targets import Target, target_of


@dataclass(frozen=True)
class Plan:
    shape: Shape
    target: Target
    bundles: Bundles
    # The file that holds `Release.pack()`.
    release: Path


def make_plan(project: Path, stage: str | None, target: Target) -> Plan:
    """The settings choose the Python and the architecture of a `target` that is Lambda."""
    project = project.expanduser().resolve()
    settings = load_settings(project, stage)
    require_folders(project, settings)
    target = target_of(target.name, settings)
    loaded = load_project(project, settings, extra_path=host_path(project, settings))
    for warning in loaded.warnings:
        _warn(str(warning))
    if loaded.release is None:
        raise Invalid("\n".join(["The DAG files do not load:", *map(str, loaded.errors)]))

    shape = shape_of(project, settings, loaded.release)
    for message in shape.warnings:
        _warn(message)
    for bucket in shape.widened:
        _warn(
            f"The DAGs name more places in s3://{bucket} than an IAM policy holds, "
            "so workers are granted the folders above them."
        )
    packed = loaded.release.pack()

    def write(folder: Path) -> None:
        (folder / "release.zip").write_bytes(packed)

    release = cached(project, f"release-{settings.stack}", codec.digest(packed), write)
    return plan_for(project, shape, target, release / "release.zip")


def plan_for(project: Path, shape: Shape, target: Target, release: Path) -> Plan:
    containers = shape.profiles_on("container")
    needs = needs_for(project, shape, target)
    for warning in warnings_of(needs):
        _warn(str(warning))
    bundles = build_bundles(project, target, containers=bool(containers), needs=needs)
    return Plan(shape, target, bundles, release)


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)

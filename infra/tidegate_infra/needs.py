"""The packages that each profile's workers need, installed. `check` goes this far too."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tidegate import limits
from tidegate.loading import Problem
from tidegate.model.virtualenvs import TaskVirtualenv
from tidegate.settings import Settings
from tidegate_infra.cache import forget_others
from tidegate_infra.pruning import size_of
from tidegate_infra.requirements import Installed, UnmetRequirement, installed_for, virtualenv_for
from tidegate_infra.shape import Shape
from tidegate_infra.targets import Target, target_of


@dataclass
class Needs:
    requirements: Installed | None = None
    # Those that are built at the deploy, by key.
    virtualenvs: dict[str, Installed] = field(default_factory=dict)
    # Whether some task builds its own when it runs.
    builds_virtualenvs: bool = False
    warnings: list[Problem] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.requirements or self.virtualenvs or self.builds_virtualenvs)

    @property
    def installed(self) -> list[Installed]:
        return [*filter(None, [self.requirements]), *self.virtualenvs.values()]


def needs_of(
    project: Path,
    settings: Settings,
    target: Target,
    containers: Iterable[str] = (),
    virtualenvs: Iterable[tuple[str, TaskVirtualenv]] = (),
) -> dict[str, Needs]:
    """For the profiles that have a function, and those in `containers`. A queue's has no bundle."""
    needs = {}
    for profile in dict.fromkeys([*settings.functions, *containers]):
        found = installed_for(project, settings, profile, target)
        warnings = [Problem(found.file, 1, note) for note in found.notes] if found else []
        needs[profile] = Needs(found, warnings=warnings)
    # One that cannot be built is tried once, however many tasks have it.
    for (profile, _), virtualenv in {(name, each.key): each for name, each in virtualenvs}.items():
        if profile in needs:
            _add(virtualenv, needs[profile], project, settings, target)
    kinds = {found.kind for each in needs.values() for found in each.virtualenvs.values()}
    for prefix in (f"{target.name}-", f"{target.name}-parts-"):
        forget_others(project, f"{prefix}virtualenv-*", {prefix + kind for kind in kinds})
    for each in needs.values():
        require_room(each.installed, limits.PACKAGES_BYTES)
    return needs


def needs_for(project: Path, shape: Shape, target: Target | None = None) -> dict[str, Needs]:
    """By default, for a deploy to AWS."""
    target = target or target_of("lambda", shape.settings)
    containers = shape.profiles_on("container")
    return needs_of(project, shape.settings, target, containers, shape.virtualenvs)


def warnings_of(needs: Mapping[str, Needs]) -> list[Problem]:
    return sorted({warning for each in needs.values() for warning in each.warnings})


def require_room(installed: list[Installed], room: int) -> None:
    if (size := sum(each.size for each in installed)) <= room:
        return
    sizes: Counter[str] = Counter()
    for entry in (entry for each in installed for entry in each.folder.iterdir()):
        sizes[entry.name.removesuffix(".libs")] += size_of(entry)
    largest = ", ".join(f"{name} ({_megabytes(size)})" for name, size in sizes.most_common(5))
    raise UnmetRequirement(
        max(installed, key=lambda each: each.size).file,
        1,
        f"One profile's packages take {_megabytes(size)}, and the limit is {_megabytes(room)}. "
        f"The largest are {largest}. Spread them over profiles, or put them in an image.",
    )


def _add(
    virtualenv: TaskVirtualenv, needs: Needs, project: Path, settings: Settings, target: Target
) -> None:
    """One that fails here may yet be built where it runs, and is no reason to hold up the rest."""
    if virtualenv.requirements is None:
        needs.builds_virtualenvs = True
        return
    try:
        needs.virtualenvs[virtualenv.key] = virtualenv_for(project, settings, virtualenv, target)
    except UnmetRequirement as error:
        needs.builds_virtualenvs = True
        message = f"This virtualenv is left for the task to build. {error.reason}"
        needs.warnings.append(Problem(error.file, error.line, message))


def _megabytes(size: int) -> str:
    return f"{size / limits.MIB:,.0f} MB"

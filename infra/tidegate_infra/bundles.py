"""The zip files that Lambda and containers run, built without Docker.

    layer     the `tidegate` package and what it needs
    control   the handlers
    worker    the handlers and a profile's requirements, if they fit
    parts     requirements that do not, and virtualenvs, which a worker fetches
    sdk       for containers, what Lambda's runtime would provide

Third-party packages are zipped once and cached; our own source is appended to a copy.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tidegate import limits
from tidegate.model import codec
from tidegate.packages.archives import Index
from tidegate.settings import DEFAULT_PROFILE, load_settings
from tidegate_infra import packages
from tidegate_infra.needs import Needs, needs_of
from tidegate_infra.pruning import prune, remove
from tidegate_infra.targets import Target
from tidegate_infra.zips import Zipper, source_digest, unzipped_size

LAYER_ROOT = "python/"
_HANDLERS = "tidegate_functions"
# What a function's own zip may hold, less some room for the handlers.
_ROOM = limits.LAMBDA_BUNDLE_BYTES - limits.LAYER_BYTES - 2 * limits.MIB
# For virtualenvs whose size is not known before the task runs, in MiB.
_DISK_FOR_BUILDING = 4_096

# Large parts of the layer, of which a function imports a few files or none.
_SELDOM_IMPORTED = (
    *("holidays/countries", "holidays/financial", "pendulum/locales", "pydantic/v1"),
    *("aws_lambda_powertools/utilities/parser", "aws_lambda_powertools/utilities/kafka"),
)


@dataclass(frozen=True)
class WorkerBundle:
    code: Path
    parts: tuple[Path, ...] = ()
    # The temporary storage that its packages take, in MiB.
    disk: int = 0


@dataclass(frozen=True)
class Bundles:
    layer: Path
    control: Path
    # By profile, for those that need more than the handlers.
    workers: Mapping[str, WorkerBundle] = field(default_factory=dict)
    sdk: Path | None = None

    @property
    def worker(self) -> Path:
        return self.worker_of(DEFAULT_PROFILE).code

    def worker_of(self, profile: str) -> WorkerBundle:
        return self.workers.get(profile) or WorkerBundle(self.control)


def build_bundles(
    project: Path,
    target: Target,
    *,
    containers: bool = False,
    needs: Mapping[str, Needs] | None = None,
) -> Bundles:
    """`needs` is by profile. By default it is the project's requirements, with no virtualenv."""
    if needs is None:
        needs = needs_of(project, load_settings(project), target)
    zipper = Zipper(project, target, packages.find_python(target.python))
    return Bundles(
        layer=_layer(zipper),
        control=_with_source(zipper, "control", _HANDLERS),
        workers={name: _worker(zipper, name, each) for name, each in needs.items() if each},
        sdk=_sdk(zipper) if containers else None,
    )


def _worker(zipper: Zipper, profile: str, needs: Needs) -> WorkerBundle:
    required, zipped, large = needs.requirements, None, []
    if required and required.size <= _ROOM:
        zipped = zipper.zip(
            f"zip-{required.kind}",
            [required.key, _ROOM],
            lambda folder: zipper.copy(required.folder, folder, _ROOM),
        )
    elif required:
        large = zipper.parts(f"parts-{required.kind}", required.key, required.folder)
    virtualenvs = {
        key: zipper.parts(f"parts-{each.kind}", each.key, each.folder)
        for key, each in needs.virtualenvs.items()
    }
    index = Index(_names(large), {key: _names(parts) for key, parts in virtualenvs.items()})

    def fill(folder: Path) -> None:
        zipper.add_source(_HANDLERS, folder)
        index.write(folder)

    inputs = [source_digest(_HANDLERS), codec.to_plain(index)]
    parts = (*large, *(part for each in virtualenvs.values() for part in each))
    # Each file takes whole blocks, and a part is on the disk while it is unzipped.
    disk = math.ceil(1.25 * sum(map(unzipped_size, parts)) / limits.MIB)
    disk += _DISK_FOR_BUILDING * needs.builds_virtualenvs
    return WorkerBundle(zipper.zip(f"worker-{profile}", inputs, fill, zipped), parts, disk)


def _names(parts: list[Path]) -> list[str]:
    return [part.name for part in parts]


def _sdk(zipper: Zipper) -> Path:
    pins = sorted({*packages.pins(with_sdk=True)} - {*packages.pins(with_sdk=False)})
    return zipper.zip("sdk", pins, lambda folder: _install(zipper, pins, folder))


def _layer(zipper: Zipper) -> Path:
    pins = packages.pins(with_sdk=False)

    def libraries(folder: Path) -> None:
        _install(zipper, pins, folder)
        zipper.compile(folder)
        remove(folder, [f"{part}/**/__pycache__" for part in _SELDOM_IMPORTED])

    third_party = zipper.zip("libraries", [pins, _SELDOM_IMPORTED], libraries, root=LAYER_ROOT)
    return _with_source(zipper, "layer", "tidegate", onto=third_party, root=LAYER_ROOT)


def _install(zipper: Zipper, pins: list[str], folder: Path) -> None:
    packages.install(pins, folder, zipper.target, cwd=zipper.project)
    prune(folder)
    remove(folder, ["bin"])


def _with_source(
    zipper: Zipper, kind: str, package: str, onto: Path | None = None, root: str = ""
) -> Path:
    def fill(folder: Path) -> None:
        zipper.add_source(package, folder)

    return zipper.zip(kind, source_digest(package), fill, onto, root)

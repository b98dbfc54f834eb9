"""Makes a team's packages the ones that its tasks import, and the programs that they start."""

import os
import site
import sys
from collections.abc import Mapping
from importlib.machinery import PathFinder
from pathlib import Path

from tidegate.packages.archives import fetched, find_bundle
from tidegate.packages.private import REQUIREMENTS_VARIABLE, keep_libraries_private
from tidegate.packages.shelf import shelf

# Where Tidegate itself was imported from: on Lambda, the layer.
_LIBRARY = Path(__file__).parents[2]
# Once imported these stay, since Tidegate and tasks hand each other their objects.
_KEPT = {"dateutil", "jinja2", "markupsafe", "pendulum", *sys.stdlib_module_names}


def must_fetch() -> bool:
    return bool(find_bundle()[1].requirements)


def prepare_worker() -> None:
    """Call it before anything third-party is imported."""
    bundle, index = find_bundle()
    # Lambda puts neither the layer nor the bundle on the path of a Python that a task starts.
    _put_first("PYTHONPATH", *filter(None, [bundle, _LIBRARY]))
    _put_first("PATH", Path(sys.executable).parent)
    _make_home()
    if bundle:
        folder = fetched(index.requirements) if index.requirements else bundle
        keep_libraries_private([str(folder)])
        use_requirements(folder)


def restock() -> None:
    """Call it before each order, since the last task may have emptied /tmp."""
    _make_home()
    if parts := find_bundle()[1].requirements:
        fetched(parts)


def _make_home() -> None:
    if not os.access(os.environ.get("HOME", ""), os.W_OK):
        # Many packages keep a cache there, and on Lambda only /tmp can be written.
        (home := shelf() / "home").mkdir(exist_ok=True)
        os.environ["HOME"] = str(home)


def use_requirements(folder: Path) -> None:
    """From now on its packages come before any other, in this process and in its children."""
    sys.path[:] = [str(folder), *(each for each in sys.path if each != str(folder))]
    site.addsitedir(str(folder))  # For its .pth files.
    _forget_other_copies(folder)
    os.environ.update(variables_for(folder, os.environ))


def variables_for(folder: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """What a new process needs in order to start with these packages."""
    firsts = {REQUIREMENTS_VARIABLE: folder, "PYTHONPATH": folder, "PATH": folder / "bin"}
    return {name: _with_first(environment.get(name), first) for name, first in firsts.items()}


def _forget_other_copies(folder: Path) -> None:
    """Whatever started this process may have imported its own version of a package."""
    loaded = {name: getattr(module, "__file__", None) for name, module in sys.modules.items()}
    replaced = {
        name
        for name, file in loaded.items()
        if "." not in name
        and file
        and name not in _KEPT
        and not Path(file).is_relative_to(folder)
        and (spec := PathFinder.find_spec(name, [str(folder)]))
        and spec.origin
    }
    for name in loaded:
        if name.partition(".")[0] in replaced:
            del sys.modules[name]


def _put_first(variable: str, *folders: Path) -> None:
    os.environ[variable] = _with_first(os.environ.get(variable), *folders)


def _with_first(path: str | None, *folders: Path) -> str:
    listed = [*map(str, folders), *(path or "").split(os.pathsep)]
    return os.pathsep.join(dict.fromkeys(filter(None, listed)))

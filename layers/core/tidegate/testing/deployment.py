"""What a stack in memory is given: a release, and the DAGs that its worker runs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path

from tidegate.errors import Invalid, NotFound
from tidegate.loading import Problem, load_project
from tidegate.loading.compiler import compile_dags
from tidegate.loading.folder import home_of
from tidegate.loading.problems import Problems
from tidegate.model import codec
from tidegate.model.manifest import DagSpec
from tidegate.model.release import Release
from tidegate.runtime.code import AssetOrder, DagFile, DagSource, ImportedDags, Order
from tidegate.sdk.assets.assets import Asset
from tidegate.sdk.files.declarations import declared_in
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.home.folders import Home
from tidegate.sdk.secrets.lookup import look_up, stored_keys
from tidegate.settings import FILE_NAME, Settings, load_settings

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Deployment:
    release: Release
    source: DagSource
    settings: Settings

    def spec(self, dag_id: str) -> DagSpec:
        dags = self.release.manifest.dags
        if dag_id not in dags:
            raise unknown("DAG", dag_id, dags)
        return dags[dag_id]


class _FilesInPlace:
    """Imports the user's own files and not a copy, so that an editor's breakpoints are hit."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._files: dict[str, DagFile] = {}

    def open(self, order: Order) -> AbstractContextManager[Callable[[], DAG]]:
        return self.open_file(order.file, order.dag_id)

    @contextmanager
    def open_assets(self, order: AssetOrder) -> Iterator[Callable[[], list[Asset]]]:
        file = self._files.setdefault(order.file, DagFile(self._home, order.file))
        with file.importable():
            yield file.assets

    @contextmanager
    def open_file(self, name: str, dag_id: str) -> Iterator[Callable[[], DAG]]:
        file = self._files.setdefault(name, DagFile(self._home, name))
        with file.importable():
            yield lambda: file.dag(dag_id)


def of_project(project: Folder) -> Deployment:
    """Raises `Invalid` with all that `tidegate check` would report as an error."""
    settings = load_settings(Path(project))
    result = load_project(Path(project), settings)
    if result.release is None:
        raise _refusal(result.errors)
    return Deployment(result.release, _FilesInPlace(home_of(Path(project), settings)), settings)


def of_dags(dags: Iterable[DAG]) -> Deployment:
    """Under the settings of the project that holds the first, if there is one."""
    dags = list(dags)
    project = project_around(Path(dags[0].defined_at.file)) if dags else None
    settings = load_settings(project) if project else Settings()
    home = home_of(project, settings) if project else Home(root=Path.cwd())
    problems = Problems(home)
    files = [(Path(dag.defined_at.file).name, dag) for dag in dags]
    manifest, graphs = compile_dags(files, codec.digest(b""), settings, datetime.now(UTC), problems)
    if problems.errors:
        raise _refusal(problems.errors)
    source = ImportedDags(dags, (asset for _, asset in declared_in(home)), home)
    return Deployment(Release.of(manifest, graphs, b""), source, settings)


def load_dag(project: Folder, dag_id: str) -> DAG:
    """A project's DAG, to look at its tasks. Its file may import from `airflow`."""
    deployment = of_project(project)
    files = _FilesInPlace(home_of(Path(project), deployment.settings))
    with files.open_file(deployment.spec(dag_id).file, dag_id) as load:
        return load()


def project_around(path: Path) -> Path | None:
    """The nearest folder whose settings say that the path ships, or else the one above `dags/`."""
    path = path.resolve()
    above = (path, *path.parents)
    for folder in above:
        if (folder / FILE_NAME).is_file() and home_of(folder, load_settings(folder)).holds(path):
            return folder
    return next((folder.parent for folder in above if folder.name == "dags"), None)


def stored_variables() -> dict[str, str]:
    """What `Variable.set` has kept in this process, under the pytest plugin."""
    return {key: look_up("variables", key) or "" for key in stored_keys("variables")}


def _refusal(errors: Iterable[Problem]) -> Invalid:
    return Invalid("\n".join(["The DAGs have errors:", *map(str, sorted(errors))]))


def unknown(kind: str, name: str, known: Iterable[str]) -> NotFound:
    near = get_close_matches(name, list(known), n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return NotFound(f"There is no {kind} {name!r}.{hint}")


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)

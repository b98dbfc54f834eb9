"""Goes on with a project that has errors, which a deploy never does.

A broken file is put back as it last loaded, in a copy of the project, or left out if it never has.
So the release is a whole one, and no DAG loses a tick or an event to a typo.
"""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from tidegate.loading import LoadResult, Problem, load_project
from tidegate.loading.folder import layout_of, shipped_files
from tidegate.loading.ignoring import IGNORE_FILE
from tidegate.model.manifest import ImportFailure
from tidegate.model.release import Release, code_key
from tidegate.sdk.home.folders import HOME_FILE
from tidegate.settings import Settings


def around_errors(
    project: Path, settings: Settings, path: list[Path], loaded: LoadResult, last: Release | None
) -> Release | None:
    """None if the errors lie in no file, or if a DAG of the `last` release would be lost."""
    before = _files_of(last) if last else {}
    running = {last.manifest.path_of(dag) for dag in last.manifest.dags.values()} if last else set()
    failed = {error.file for error in loaded.errors}
    left_out = failed.intersection(loaded.dag_files) - running
    with tempfile.TemporaryDirectory(prefix="tidegate-mended-") as folder:
        copy = Path(folder)
        _copy(project, settings, copy)

        def load(without: set[str]) -> LoadResult:
            return load_project(copy, settings, path, left_out=sorted(without))

        # A file that has not changed can be broken by a change to a helper or a data file.
        helpers = before.keys() - set(map(_on_disk, loaded.dag_files)) - running
        for suspects in (set(map(_on_disk, failed - left_out)), helpers):
            _write(copy, {name: before[name] for name in suspects & before.keys()})
            if release := _leaving_out(load, left_out, running):
                return release
    return None


def with_errors(release: Release, errors: Iterable[Problem]) -> Release:
    failures = tuple(ImportFailure(file=e.file, line=e.line, message=e.message) for e in errors)
    return replace(release, manifest=replace(release.manifest, import_errors=failures))


def _leaving_out(
    load: Callable[[set[str]], LoadResult], left_out: set[str], running: set[str]
) -> Release | None:
    while not (loaded := load(left_out)).release:
        more = {error.file for error in loaded.errors} - running - left_out
        if not more:
            return None
        left_out = left_out | more
    return loaded.release


def _on_disk(file: str) -> str:
    archive, inside, _ = file.partition(".zip/")
    return f"{archive}.zip" if inside else file


def _files_of(release: Release) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(release.blobs[code_key(release.manifest.code)])) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name != HOME_FILE}


def _copy(project: Path, settings: Settings, copy: Path) -> None:
    home = layout_of(project, settings)
    shipped = shipped_files(home)
    folders = {folder for file in shipped for folder in file.parents if home.holds(folder)}
    read_on_loading = [folder / IGNORE_FILE for folder in folders]
    read_on_loading += [home.root / settings.variables_file] if settings.variables_file else []
    for folder in filter(Path.is_dir, home.parts):
        (copy / home.shown(folder)).mkdir(parents=True, exist_ok=True)
    for file in filter(Path.is_file, (*shipped, *read_on_loading)):
        target = copy / home.shown(file)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)


def _write(root: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)

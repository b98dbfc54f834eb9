"""Makes zip files of packages, the same ones each time, and keeps them in the project's cache."""

import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from tidegate import limits
from tidegate.model import codec
from tidegate.packages.archives import part_name
from tidegate_infra.cache import cached, fingerprint
from tidegate_infra.pruning import files_in, remove, size_of
from tidegate_infra.targets import Target

_ZIP = "bundle.zip"
# Unzipped. Small enough to keep a worker's downloads side by side to the end.
_PART_BYTES = 64 * limits.MIB


@dataclass(frozen=True)
class Zipper:
    project: Path
    target: Target
    # Bytecode only fits the version that compiled it. Without that one, bundles ship as source.
    compiler: str | None

    def zip(
        self,
        kind: str,
        inputs: object,
        fill: Callable[[Path], None],
        onto: Path | None = None,
        root: str = "",
    ) -> Path:
        def build(folder: Path) -> None:
            if onto:
                shutil.copyfile(onto, folder / _ZIP)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                fill(Path(scratch))
                _append(folder / _ZIP, Path(scratch), files_in(Path(scratch)), root)

        return self._cached(kind, [inputs, onto and onto.parent.name], build) / _ZIP

    def parts(self, kind: str, inputs: object, packages: Path) -> list[Path]:
        """An archive of installed packages: several zip files, each named after its hash."""

        def build(folder: Path) -> None:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                self.copy(packages, Path(scratch), room=limits.PACKAGES_BYTES)

                def write(files: list[Path]) -> None:
                    draft = folder / f"{id(files)}.draft"
                    _append(draft, Path(scratch), files)
                    with draft.open("rb") as part:
                        name = part_name(part)
                    draft.rename(folder / name)

                with ThreadPoolExecutor() as threads:
                    list(threads.map(write, [*_in_parts(files_in(Path(scratch)))]))

        return sorted(self._cached(kind, inputs, build).glob("*.zip"))

    def copy(self, packages: Path, folder: Path, room: int) -> None:
        """With bytecode, if there is room for that."""
        shutil.copytree(packages, folder, copy_function=_link, dirs_exist_ok=True, ignore=_STALE)
        self.compile(folder)
        if size_of(folder) > room:
            remove(folder, ["**/__pycache__"])

    def add_source(self, package: str, folder: Path) -> None:
        shutil.copytree(_source(package), folder / package, ignore=_STALE)
        self.compile(folder)

    def compile(self, folder: Path) -> None:
        if not self.compiler:
            return
        # A zip keeps no usable times, so bytecode that is checked against them would be ignored.
        options = ["-qq", "--invalidation-mode=unchecked-hash", "-s", str(folder), str(folder)]
        options += ["-j0"] if size_of(folder) > _PART_BYTES else []
        # Some packages hold files that do not compile, such as templates. They ship as they are.
        subprocess.run([self.compiler, "-I", "-Wignore", "-m", "compileall", *options], check=False)

    def _cached(self, kind: str, inputs: object, build: Callable[[Path], None]) -> Path:
        key = fingerprint(
            inputs,
            [self.target.python, self.target.platform, bool(self.compiler)],
            codec.digest(Path(__file__).read_bytes()),
        )
        return cached(self.project, f"{self.target.name}-{kind}", key, build)


_STALE = shutil.ignore_patterns("__pycache__")


def source_digest(*names: str) -> str:
    """Changes with any file of these packages of ours."""
    folders = [_source(name) for name in names]
    return fingerprint(
        [
            (path.relative_to(folder.parent).as_posix(), codec.digest(path.read_bytes()))
            for folder in folders
            for path in files_in(folder)
            if "__pycache__" not in path.relative_to(folder).parts
        ]
    )


def unzipped_size(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(each.file_size for each in archive.infolist())


def _in_parts(files: Iterable[Path]) -> Iterator[list[Path]]:
    part, size = [], 0
    for file in files:
        part.append(file)
        if (size := size + file.stat().st_size) >= _PART_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


def _append(archive_path: Path, folder: Path, files: Iterable[Path], root: str = "") -> None:
    """With fixed times and order: the same files give the same asset, and so no update."""
    with zipfile.ZipFile(archive_path, "a") as archive:
        for path in files:
            entry = zipfile.ZipInfo(root + path.relative_to(folder).as_posix())
            entry.create_system = 3  # Unix, or the mode below is ignored.
            entry.external_attr = (0o100755 if path.stat().st_mode & 0o100 else 0o100644) << 16
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)


def _link(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:  # Not every file system has links.
        shutil.copy(source, destination)


def _source(package: str) -> Path:
    return Path(str(resources.files(package)))

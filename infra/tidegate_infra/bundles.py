"""The zip files that Lambda runs, built without Docker.

    layer     the `tidegate` package and what it needs
    control   the handlers
    worker    the handlers and the project's requirements
    sdk       for containers, what Lambda's runtime would provide

Third-party packages are zipped once and cached; our own source is appended to a copy.
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model import codec
from tidegate_infra import packages
from tidegate_infra.cache import cached, fingerprint
from tidegate_infra.requirements import FILE_NAME, install_requirements, requirements_digest
from tidegate_infra.targets import Target

_ZIP = "bundle.zip"
LAYER_ROOT = "python/"

# Nothing reads these at run time. Test folders go by name: some packages import their own.
_UNUSED = (
    *("bin", ".lock", "**/__pycache__", "**/*.pxd", "**/*.pyx", "*.dist-info/RECORD"),
    *("numpy/**/tests", "pandas/tests", "pyarrow/tests", "scipy/**/tests", "sklearn/**/tests"),
    *("numpy/**/*.a", "numpy/_core/include", "pyarrow/include", "pyarrow/src"),
    *("croniter/tests", "jsonschema/tests", "jsonschema/benchmarks", "referencing/tests"),
    *("holidays/locale/**/*.po", "*.dist-info/sboms", "pandas/**/*.pyi", "pyarrow/**/*.pyi"),
    "numpy/**/*.pyi",
)
# Large parts of the layer, of which a function imports a few files or none.
_SELDOM_IMPORTED = (
    *("holidays/countries", "holidays/financial", "pendulum/locales", "pydantic/v1"),
    *("aws_lambda_powertools/utilities/parser", "aws_lambda_powertools/utilities/kafka"),
)
# An RPC client that is a sixth of pyarrow. It goes only if the bundle does not fit with it.
_ARROW_FLIGHT = ("pyarrow/*flight*",)


@dataclass(frozen=True)
class Bundles:
    layer: Path
    control: Path
    worker: Path
    sdk: Path | None = None


def build_bundles(project: Path, target: Target, *, containers: bool = False) -> Bundles:
    builder = _Builder(project, target, packages.find_python(target.python))
    layer = _layer(builder)
    control = builder.add_source("control", "tidegate_functions")
    sdk = _sdk(builder) if containers else None
    wanted = requirements_digest(project)
    if wanted is None:
        return Bundles(layer, control, control, sdk)

    # In whole megabytes, so that a small change to our source does not install everything again.
    room = limits.LAMBDA_BUNDLE_BYTES - _unzipped_size(layer) - _unzipped_size(control)
    room -= room % limits.MIB
    spare = _unzipped_size(layer, ending=".pyc")
    spare -= spare % limits.MIB

    def requirements(folder: Path) -> None:
        install_requirements(project, folder, target)
        fit(folder, room, spare)
        builder.compile(folder)
        if _size(folder) > room:
            _remove(folder, ["**/__pycache__"])

    required = builder.zip("requirements", [wanted, room, spare], requirements)
    if _unzipped_size(required) > room:
        layer = _layer(replace(builder, compiler=None), kind="source-")
    worker = builder.add_source("worker", "tidegate_functions", required)
    return Bundles(layer, control, worker, sdk)


def _sdk(builder: "_Builder") -> Path:
    pins = sorted({*packages.pins(with_sdk=True)} - {*packages.pins(with_sdk=False)})

    def libraries(folder: Path) -> None:
        packages.install(pins, folder, builder.target, cwd=builder.project)
        _remove(folder, _UNUSED)

    return builder.zip("sdk", pins, libraries)


def _layer(builder: "_Builder", kind: str = "") -> Path:
    pins = packages.pins(with_sdk=False)

    def libraries(folder: Path) -> None:
        packages.install(pins, folder, builder.target, cwd=builder.project)
        _remove(folder, _UNUSED)
        builder.compile(folder)
        _remove(folder, [f"{part}/**/__pycache__" for part in _SELDOM_IMPORTED])

    third_party = builder.zip(f"{kind}libraries", pins, libraries, root=LAYER_ROOT)
    return builder.add_source(f"{kind}layer", "tidegate", onto=third_party, root=LAYER_ROOT)


def fit(folder: Path, room: int, spare: int = 0) -> None:
    """Prune installed packages to `room` bytes, or refuse and name the largest.

    As a last resort they may also take `spare`, which the layer frees by giving up its bytecode.
    """
    _remove(folder, _UNUSED)
    _remove_library_aliases(folder)
    if _size(folder) > room and _remove(folder, _ARROW_FLIGHT):
        print("warning: pyarrow.flight is left out, to fit Lambda's size limit.", file=sys.stderr)
    room += spare
    if (size := _size(folder)) <= room:
        return
    sizes: Counter[str] = Counter()
    for entry in folder.iterdir():
        sizes[entry.name.removesuffix(".libs")] += _size(entry)
    largest = ", ".join(f"{name} ({_megabytes(size)})" for name, size in sizes.most_common(5))
    raise Invalid(
        f"The packages in {FILE_NAME} take {_megabytes(size)}, and Lambda's limit of "
        f"{_megabytes(limits.LAMBDA_BUNDLE_BYTES)} leaves {_megabytes(room)} for them. "
        f"The largest are {largest}."
    )


def _remove_library_aliases(folder: Path) -> None:
    """A wheel holds no links, so pyarrow has whole copies of a library under several names."""
    for library in folder.glob("pyarrow/lib*.so.*.*.*"):
        stem, _, version = library.name.partition(".so.")
        # The one name by which the loader looks for it, if the library says so itself.
        loaded = library.with_name(f"{stem}.so.{version.partition('.')[0]}")
        if loaded.exists() and f"\0{loaded.name}\0".encode() in loaded.read_bytes():
            library.unlink()
            library.with_name(f"{stem}.so").unlink(missing_ok=True)


def source_digest(*names: str) -> str:
    """Changes with any file of these packages of ours."""
    folders = [_source(name) for name in names]
    return fingerprint(
        [
            (path.relative_to(folder.parent).as_posix(), codec.digest(path.read_bytes()))
            for folder in folders
            for path in _files(folder)
            if "__pycache__" not in path.relative_to(folder).parts
        ]
    )


@dataclass(frozen=True)
class _Builder:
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
                _append(folder / _ZIP, Path(scratch), root)

        key = fingerprint(
            inputs,
            onto and onto.parent.name,
            [self.target.python, self.target.platform, bool(self.compiler)],
            codec.digest(Path(__file__).read_bytes()),
        )
        return cached(self.project, f"{self.target.name}-{kind}", key, build) / _ZIP

    def add_source(self, kind: str, package: str, onto: Path | None = None, root: str = "") -> Path:
        def fill(folder: Path) -> None:
            stale = shutil.ignore_patterns("__pycache__")
            shutil.copytree(_source(package), folder / package, ignore=stale)
            self.compile(folder)

        return self.zip(kind, source_digest(package), fill, onto, root)

    def compile(self, folder: Path) -> None:
        if not self.compiler:
            return
        # A zip keeps no usable times, so bytecode that is checked against them would be ignored.
        options = ["-qq", "--invalidation-mode=unchecked-hash", "-s", str(folder), str(folder)]
        # Some packages hold files that do not compile, such as templates. They ship as they are.
        subprocess.run([self.compiler, "-I", "-Wignore", "-m", "compileall", *options], check=False)


def _append(archive_path: Path, folder: Path, root: str) -> None:
    """With fixed times and order: the same files give the same asset, and so no update."""
    with zipfile.ZipFile(archive_path, "a") as archive:
        for path in _files(folder):
            entry = zipfile.ZipInfo(root + path.relative_to(folder).as_posix())
            entry.create_system = 3  # Unix, or the mode below is ignored.
            entry.external_attr = (0o100755 if path.stat().st_mode & 0o100 else 0o100644) << 16
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)


def _remove(folder: Path, patterns: Iterable[str]) -> bool:
    found = [path for pattern in patterns for path in folder.glob(pattern)]
    for path in found:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    return bool(found)


def _source(package: str) -> Path:
    return Path(str(resources.files(package)))


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (_files(path) if path.is_dir() else [path]))


def _unzipped_size(path: Path, ending: str = "") -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(each.file_size for each in archive.infolist() if each.filename.endswith(ending))


def _megabytes(size: int) -> str:
    return f"{size / limits.MIB:.0f} MB"

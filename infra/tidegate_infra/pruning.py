"""Removes from installed packages what nothing reads at run time."""

import shutil
from collections.abc import Iterable
from pathlib import Path

# Test folders go by name: some packages import their own.
_UNUSED = (
    *(".lock", "**/__pycache__", "**/*.pxd", "**/*.pyx", "*.dist-info/RECORD"),
    *("numpy/**/tests", "pandas/tests", "pyarrow/tests", "scipy/**/tests", "sklearn/**/tests"),
    *("numpy/**/*.a", "numpy/_core/include", "pyarrow/include", "pyarrow/src"),
    *("croniter/tests", "jsonschema/tests", "jsonschema/benchmarks", "referencing/tests"),
    *("holidays/locale/**/*.po", "*.dist-info/sboms", "pandas/**/*.pyi", "pyarrow/**/*.pyi"),
    "numpy/**/*.pyi",
    # These name this machine's folders and times, so that no two builds would be the same.
    *("*.dist-info/direct_url.json", "*.dist-info/uv_*.json"),
)


def prune(folder: Path) -> None:
    remove(folder, _UNUSED)
    _remove_library_aliases(folder)


def remove(folder: Path, patterns: Iterable[str]) -> None:
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (files_in(path) if path.is_dir() else [path]))


def _remove_library_aliases(folder: Path) -> None:
    """A wheel holds no links, so pyarrow has whole copies of a library under several names."""
    for library in folder.glob("pyarrow/lib*.so.*.*.*"):
        stem, _, version = library.name.partition(".so.")
        # The one name by which the loader looks for it, if the library says so itself.
        loaded = library.with_name(f"{stem}.so.{version.partition('.')[0]}")
        if loaded.exists() and f"\0{loaded.name}\0".encode() in loaded.read_bytes():
            library.unlink()
            library.with_name(f"{stem}.so").unlink(missing_ok=True)

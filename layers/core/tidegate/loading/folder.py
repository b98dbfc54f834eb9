"""Which files under `dags/` ship, and which of those may define DAGs."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

IGNORE_FILE = ".airflowignore"

_GLOB_PARTS = re.compile(r"\*\*/|\*\*|\*|\?|\[!?\w[\w-]*\]|.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def shipped_files(root: Path) -> dict[str, Path]:
    """All but caches and hidden files, by their names in the code zip. Links are followed."""
    return {path.relative_to(root).as_posix(): path for path in _walk(root, frozenset())}


def _walk(folder: Path, above: frozenset[str]) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name.endswith(("__pycache__", ".pyc", "~")):
            continue
        if path.is_dir():
            yield from _walk(path, above | {real})
        elif path.is_file():
            yield path


def python_files(root: Path, shipped: Mapping[str, object]) -> list[str]:
    """Those that no `.airflowignore` excludes. The others still ship, and can be imported."""
    names = [PurePosixPath(name) for name in shipped if name.endswith(".py")]
    folders = {folder for name in names for folder in name.parents}
    rules = {folder: _rules(root / folder / IGNORE_FILE) for folder in folders}
    return [str(name) for name in names if not _ignored(name, rules)]


def may_define_dags(source: bytes) -> bool:
    """Airflow's rule, which keeps scripts and plain helpers from being run."""
    text = source.lower()
    return (b"airflow" in text or b"tidegate" in text) and (b"dag" in text or b"asset" in text)


# A pattern, and whether what it matches is ignored.
_Rule = tuple[re.Pattern[str], bool]


def _ignored(name: PurePosixPath, rules: Mapping[PurePosixPath, list[_Rule]]) -> bool:
    """As in `.gitignore`, the last rule that matches decides."""
    ignored = False
    for folder in reversed(name.parents):
        for pattern, ignores in rules[folder]:
            if pattern.fullmatch(str(name.relative_to(folder))):
                ignored = ignores
    return ignored


def _rules(path: Path) -> list[_Rule]:
    if not path.is_file():
        return []
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = [line.partition("#")[0].strip() for line in text.splitlines()]
    return [(_pattern(line.removeprefix("!")), not line.startswith("!")) for line in lines if line]


def _pattern(glob: str) -> re.Pattern[str]:
    anywhere = "" if "/" in glob.rstrip("/") else _WILDCARDS["**/"]
    body = "".join(map(_translated, _GLOB_PARTS.findall(glob.removeprefix("./").strip("/"))))
    below = "/.*" if glob.endswith("/") else "(?:/.*)?"
    return re.compile(anywhere + body + below)


def _translated(part: str) -> str:
    if part in _WILDCARDS:
        return _WILDCARDS[part]
    return part.replace("[!", "[^") if len(part) > 1 else re.escape(part)

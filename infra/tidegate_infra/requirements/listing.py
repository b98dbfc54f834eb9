"""Reads a requirements file, with those that it names, into one list of lines."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from tidegate.errors import Refused
from tidegate.model import codec
from tidegate_infra.cache import fingerprint

_OPTION = re.compile(r"(?P<option>-[rcfe]|--[a-z-]+)[\s=]*[\"']?(?P<value>.*?)[\"']?")
_LONG = {"-r": "--requirement", "-c": "--constraint", "-f": "--find-links", "-e": "--editable"}
_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[([^]]*)\])?\s*(?=$|[<>=!~;@(]|--)")
_ARCHIVES = (".whl", ".tar.gz", ".zip")
# Where MWAA and Airflow's image keep what is here the project.
_AIRFLOW_HOME = re.compile(r"^(/usr/local/airflow|/opt/airflow|\$\{AIRFLOW_HOME\})/")
_BUILD_LITTER = re.compile(r"\..*|__pycache__|build|cdk\.out|node_modules|.*\.egg-info")


class UnmetRequirement(Refused):
    def __init__(self, file: str, line: int, reason: str) -> None:
        super().__init__(f"{file}:{line}: {reason}")
        self.file, self.line, self.reason = file, line, reason


@dataclass(frozen=True)
class Line:
    text: str
    # Relative to the project.
    file: str = ""
    number: int = 1

    @property
    def name(self) -> str | None:
        """The package's, unless the line is an option, a path or an address."""
        found = _NAME.match(self.text)
        return canonicalize_name(found[1]) if found and not found[1].endswith(_ARCHIVES) else None

    @property
    def extras(self) -> list[str]:
        found = _NAME.match(self.text)
        return [
            canonicalize_name(each) for each in re.findall(r"[\w.-]+", (found and found[2]) or "")
        ]

    @property
    def hashes(self) -> list[str]:
        return re.findall(r"--hash[= ]\S+", self.text)

    def refused(self, reason: str) -> UnmetRequirement:
        return UnmetRequirement(self.file, self.number, reason)


@dataclass(frozen=True)
class Listing:
    lines: tuple[Line, ...] = ()
    constraints: tuple[Line, ...] = ()
    # The requirements files that were read, and the wheels and folders that they name.
    files: tuple[Path, ...] = ()
    packages: tuple[Path, ...] = ()

    @property
    def names(self) -> set[str]:
        return {line.name for line in self.lines if line.name}

    @property
    def is_empty(self) -> bool:
        return all(line.text[0] == "-" and "--requirement" not in line.text for line in self.lines)

    @property
    def digest(self) -> str:
        """Changes whenever what is to be installed may have."""
        texts = [[line.text for line in lines] for lines in (self.lines, self.constraints)]
        local = (file for package in self.packages for file in _files_of(package))
        return fingerprint(texts, [codec.digest(file.read_bytes()) for file in local])

    def __add__(self, other: "Listing") -> "Listing":
        return Listing(
            self.lines + other.lines,
            self.constraints + other.constraints,
            self.files + other.files,
            self.packages + other.packages,
        )

    def overridden_by(self, other: "Listing") -> "Listing":
        """Both together. Of a package that both name, only what `other` says counts."""
        named = other.names
        lines, constraints = (
            tuple(line for line in each if line.name not in named)
            for each in (self.lines, self.constraints)
        )
        return replace(self, lines=lines, constraints=constraints) + other

    def unpinned(self) -> "Listing":
        def loose(line: Line) -> Line:
            wanted, semicolon, marker = line.text.split("--hash")[0].partition(";")
            found = line.name and "@" not in wanted and _NAME.match(wanted)
            return replace(line, text=found[0] + semicolon + marker) if found else line

        return replace(self, lines=tuple(map(loose, self.lines)), constraints=())


def read_listing(project: Path, name: str, named_at: Line) -> Listing:
    return _Reader(project).file(project, name, named_at)


def listing_of(project: Path, lines: Iterable[Line]) -> Listing:
    """For requirements that stand in a DAG file."""
    return sum((_Reader(project).line(project, line) for line in lines), Listing())


@dataclass(frozen=True)
class _Reader:
    project: Path
    within: tuple[Path, ...] = ()

    def file(self, folder: Path, name: str, named_at: Line) -> Listing:
        path = self._path(folder, name)
        if path in self.within:
            return Listing()
        try:
            content = path.read_bytes()
        except OSError as error:
            raise named_at.refused(f"{name} cannot be read: {error.strerror}.") from None
        inner = replace(self, within=(*self.within, path))
        shown = Path(os.path.relpath(path, self.project.resolve())).as_posix()
        lines = (Line(text, shown, number) for number, text in _logical_lines(content))
        return sum((inner.line(path.parent, line) for line in lines), Listing(files=(path,)))

    def line(self, folder: Path, line: Line) -> Listing:
        found = _OPTION.fullmatch(line.text)
        if not found:
            return self._package(line)
        option, value = _LONG.get(found["option"], found["option"]), found["value"]
        if option == "--editable":
            return self._package(replace(line, text=value))
        plain = replace(line, text=f"{option} {value}".strip())
        remote = re.match(r"https?://", value)
        if option == "--constraint" and remote:
            return Listing(constraints=(plain,))
        if option == "--constraint":
            read = self.file(folder, value, line)
            return Listing(constraints=read.lines + read.constraints, files=read.files)
        if option == "--requirement" and not remote:
            return self.file(folder, value, line)
        if option == "--find-links" and not remote:
            return self._links(self._path(folder, value), line)
        return Listing((plain,))

    def _package(self, line: Line) -> Listing:
        """As for pip, a relative path begins at the project, whichever file it stands in."""
        name, at, address = line.text.partition(" @ ") if line.name else ("", "", line.text)
        place = re.split(r"\[|;| --", address)[0].strip()
        if not place or re.match(r"(?!file:)[\w+]+://", place):
            return Listing((line,))
        path = self._path(self.project, place)
        if not path.exists():
            raise line.refused(f"{place} is neither a requirement nor a file of the project.")
        text = name + at + address.replace(place, path.as_uri(), 1)
        return Listing((replace(line, text=text),), packages=(path,))

    def _links(self, folder: Path, line: Line) -> Listing:
        if not folder.is_dir():  # pip passes over it too.
            return Listing()
        archives = sorted(path for path in folder.iterdir() if path.name.endswith(_ARCHIVES))
        option = replace(line, text=f"--find-links {folder.as_uri()}")
        return Listing((option,), packages=tuple(archives))

    def _path(self, folder: Path, text: str) -> Path:
        if text.startswith("file:"):
            text = unquote(text.removeprefix("file:").removeprefix("//"))
        if _AIRFLOW_HOME.match(text) and not Path(text).exists():
            return (self.project / _AIRFLOW_HOME.sub("", text)).resolve()
        return (folder / text).resolve()


def _logical_lines(content: bytes) -> Iterator[tuple[int, str]]:
    # `pip freeze > requirements.txt` writes UTF-16 in Windows PowerShell.
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoded = content.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    first, parts = 1, []
    for number, raw in enumerate([*decoded.splitlines(), ""], start=1):
        text = re.sub(r"(^|\s)#.*", "", raw).strip()
        parts.append(text.removesuffix("\\").strip())
        if not text.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield first, whole
            first, parts = number + 1, []


def _files_of(package: Path) -> Iterator[Path]:
    if package.is_file():
        yield package
    for folder, folders, names in os.walk(package):
        folders[:] = sorted(name for name in folders if not _BUILD_LITTER.fullmatch(name))
        yield from (Path(folder, name) for name in sorted(names) if Path(folder, name).is_file())

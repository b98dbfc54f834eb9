"""`.airflowignore`, as Airflow reads it. What it names is not scanned for DAGs, but still ships."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from tidegate.sdk.definitions import Location

IGNORE_FILE = ".airflowignore"

# Airflow 2 reads globs a little differently from Airflow 3.
Syntax = Literal["glob", "airflow2 glob", "regexp"]


@dataclass(frozen=True)
class _Regexp:
    pattern: re.Pattern[str]

    def ignores(self, path: PurePosixPath, is_folder: bool) -> bool | None:
        """Wherever its file lies, it is searched for in the path from the top folder."""
        return True if self.pattern.search(str(path)) else None


@dataclass(frozen=True)
class _Glob:
    text: str
    pattern: GitIgnoreSpecPattern = field(compare=False)
    # The folder of its file, if it has a slash before its end.
    anchor: PurePosixPath | None
    syntax: Syntax

    def ignores(self, path: PurePosixPath, is_folder: bool) -> bool | None:
        for_folders = self.text.endswith("/")
        if for_folders and not is_folder and self.syntax == "glob":
            return None
        name = str(path.relative_to(self.anchor)) if self.anchor else path.name
        if is_folder and (for_folders or self.syntax == "glob"):
            name += "/"
        return self.pattern.include if self.pattern.match_file(name) else None


class IgnoreFiles:
    """Those in one folder and under it."""

    def __init__(self, top: Path, syntax: Syntax) -> None:
        self._top = top
        self._syntax = syntax
        self._rules: dict[PurePosixPath, list[_Regexp | _Glob]] = {}
        self.warnings: list[tuple[Location, str]] = []

    def scanned(self, files: Iterable[Path]) -> list[Path]:
        """Of the files under the top folder. Nothing in an ignored folder can be taken back."""
        inside = (file for file in files if file.is_relative_to(self._top))
        return [file for file in inside if not self._ignored(file.relative_to(self._top))]

    def _ignored(self, file: Path) -> bool:
        name = PurePosixPath(file)
        rules: list[_Regexp | _Glob] = []
        for step in [*reversed(name.parents), name][1:]:
            rules += self._rules_in(step.parent)
            if self._syntax == "airflow2 glob":  # There, a repeated rule keeps its first place.
                rules = list(dict.fromkeys(rules))
            verdicts = (rule.ignores(step, is_folder=step != name) for rule in reversed(rules))
            if next((verdict for verdict in verdicts if verdict is not None), False):
                return True
        return False

    def _rules_in(self, folder: PurePosixPath) -> list[_Regexp | _Glob]:
        if folder not in self._rules:
            path = self._top / folder / IGNORE_FILE
            text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
            self._rules[folder] = []
            for number, line in enumerate(text.splitlines(), 1):
                if (pattern := line.partition("#")[0].strip()) not in ("", "/"):
                    self._add(pattern, folder, Location(str(path), number))
        return self._rules[folder]

    def _add(self, pattern: str, folder: PurePosixPath, location: Location) -> None:
        anchor = folder if "/" in pattern.rstrip("/") else None
        try:
            self._rules[folder].append(
                _Regexp(re.compile(pattern))
                if self._syntax == "regexp"
                else _Glob(pattern, GitIgnoreSpecPattern(pattern), anchor, self._syntax)
            )
        except re.error as error:
            message = (
                f"{pattern} is no regular expression ({error}), so it ignores nothing. For globs, "
                'set dag_ignore_file_syntax = "glob" under [airflow.core] in tidegate.toml.'
            )
            self.warnings.append((location, message))
        except ValueError:
            self.warnings.append((location, f"{pattern} is no glob, so it ignores nothing."))

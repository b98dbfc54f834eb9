"""From a list of requirements to a folder of packages for one target, with no compiler."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from tidegate.settings import FILE_NAME, Architecture, PythonVersion
from tidegate_infra import packages
from tidegate_infra.packages import UvFailed
from tidegate_infra.pruning import prune
from tidegate_infra.requirements import airflow
from tidegate_infra.requirements.listing import Line, Listing, UnmetRequirement
from tidegate_infra.targets import Target, lambda_target

# Tasks are handed these packages' objects, so Tidegate cannot keep its own copy of them.
_SHARED = ("pendulum>=3", "jinja2>=3", "markupsafe>=2")
_UNBUILT = re.compile(r"Failed to (?:download and )?build `([\w.-]+)")
_SCRIPT_HEAD = re.compile(rb"#!/bin/sh\n'''exec' .*\n' '''\n|#!.*python.*\n")
_MYSQLDB = "import pymysql\n\npymysql.install_as_MySQLdb()\n"
_UV_CHARS = 1_500


@dataclass
class Installation:
    """`run` fills the folder. What the team should know of the result is then in `notes`."""

    listing: Listing
    target: Target
    project: Path
    airflow2: bool = False
    # Whether Tidegate's own packages will be on the path too, and so need no second copy.
    beside_library: bool = True
    # Versions to keep unless something rules them out.
    preferred: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    pins: list[str] = field(default_factory=list)
    # Known to need a compiler, so only their versions with a wheel will do.
    _compiled: set[str] = field(default_factory=set)
    # Of what Airflow would have brought, what the team's pins leave no room for.
    _left_out: set[str] = field(default_factory=set)

    def run(self, folder: Path) -> None:
        while True:
            try:
                self.pins = self._resolved()
                self._install(folder)
            except UvFailed as failure:
                if not self._learn_from(failure):
                    raise self._refusal(failure) from None
                shutil.rmtree(folder, ignore_errors=True)
            else:
                return

    @property
    def _wanted(self) -> list[Line]:
        return list(airflow.without_airflow(self.listing.lines))

    def _resolved(self) -> list[str]:
        """A provider may come in through another package, and then calls for a second pass."""
        names = {line.name for line in self._wanted if line.name}
        pins = self._compile(added := self._added_to(names))
        more = self._added_to(names | _names(pins))
        missing = _names(more) - _names(added) - _names(pins)
        return self._compile(more) if missing else pins

    def _added_to(self, names: set[str]) -> list[str]:
        added = airflow.brought_by_airflow(names, airflow2=self.airflow2)
        # Lambda's own boto3 works only with the botocore of its day.
        if self.beside_library and names & packages.AWS_SDK:
            added.append("boto3")
        return [text for text in added if Line(text).name not in self._left_out]

    def _compile(self, added: Sequence[str]) -> list[str]:
        if self._compiled:
            # An older release is a better way round a missing wheel than an alpha of the next.
            with suppress(UvFailed):
                return self._compile_with(added, "--prerelease=explicit")
        return self._compile_with(added)

    def _compile_with(self, added: Sequence[str], *options: str) -> list[str]:
        files = {
            # The added ones come first, or uv would try every boto3 before an older aiobotocore.
            "wanted": [*added, *(line.text for line in self._wanted)],
            "constraints": [
                *(line.text for line in self.listing.constraints),
                *(_SHARED if self.beside_library else ()),
            ],
            "excludes": airflow.REPLACED,
            # uv keeps the versions that it finds in the output file.
            "output-file": self.preferred or [*packages.pins(with_sdk=True), *airflow.PREFERRED],
        }
        with tempfile.TemporaryDirectory() as scratch:
            for name, lines in files.items():
                Path(scratch, name).write_text("\n".join(lines), encoding="utf-8")
            arguments = [f"--{name}={scratch}/{name}" for name in files if name != "wanted"]
            arguments += ["--no-header", "--no-annotate", "--emit-index-url", "--emit-find-links"]
            arguments += [f"--only-binary={name}" for name in sorted(self._compiled)]
            arguments += options
            packages.uv_pip(["compile", f"{scratch}/wanted", *arguments], self.target, self.project)
            return Path(scratch, "output-file").read_text(encoding="utf-8").splitlines()

    def _install(self, folder: Path) -> None:
        provided = packages.pins(with_sdk=False) if self.beside_library else []
        hashes = {line.name: line.hashes for line in self._wanted if line.name}
        lines = [
            " ".join([pin, *hashes.get(Line(pin).name or "", ())])
            for pin in self._without_compiler()
            if pin not in provided
        ]
        options = [line.text for line in self._wanted if line.text == "--no-index"]
        # uv takes a folder for unchanged as long as its pyproject.toml is.
        rebuild = any(path.is_dir() for path in self.listing.packages)
        folder.mkdir(exist_ok=True)
        packages.install([*options, *lines], folder, self.target, cwd=self.project, fresh=rebuild)
        if "mysqlclient" in _names(self.pins):
            (folder / "MySQLdb.py").write_text(_MYSQLDB)
        _make_scripts_portable(folder / "bin")
        prune(folder)

    def _without_compiler(self) -> Iterator[str]:
        """The two database drivers that have no wheel for Linux each have a twin that does."""
        names = _names(self.pins)
        for pin in self.pins:
            name = Line(pin).name or ""
            twins = {"psycopg2": pin.replace(name, "psycopg2-binary"), "mysqlclient": "pymysql"}
            if name not in twins:
                yield pin
            elif Line(twins[name]).name not in names:
                yield twins[name]

    def _learn_from(self, failure: UvFailed) -> bool:
        """Whether another attempt may go better."""
        if unbuilt := _UNBUILT.search(failure.said):
            known = len(self._compiled)
            self._compiled |= _names([unbuilt[1]])
            return len(self._compiled) > known
        names = {line.name for line in self._wanted if line.name}
        optional = _names(self._added_to(names)) - names
        # Any other trouble with it, such as a network that is down, is not the pins' doing.
        required = re.findall(r"you require ([\w.-]+)", " ".join(failure.said.split()))
        if "No solution" not in failure.said or not (culprits := optional & {*required}):
            return False
        self._left_out |= culprits
        self.notes += [
            f"{name} is left out, since no version of it suits these requirements. Providers "
            "may import it."
            for name in sorted(culprits)
        ]
        return True

    def _refusal(self, failure: UvFailed) -> UnmetRequirement:
        words = set(re.findall(r"[a-z0-9][\w.-]*\w", failure.said.lower()))
        unbuilt = self._compiled & words
        lines = [line for line in self.listing.lines if line.name in (unbuilt or words)]
        where = f"Python {self.target.python} on {self.target.architecture}"
        if unbuilt:
            reason = (
                f"{', '.join(sorted(unbuilt))} has no wheel for {where}, and does not build "
                f"without a compiler. {self._remedy()}"
            )
        else:
            reason = f"These requirements cannot be met for {where}."
            if "No solution" in failure.said and (setting := self._setting_that_helps()):
                reason += f" They can with {setting} in {FILE_NAME}."
            if {"pendulum", "jinja2", "markupsafe"} & words:
                reason += f" Tidegate needs {', '.join(_SHARED)}."
        said = failure.said.strip()[:_UV_CHARS]
        return (lines or self.listing.lines)[0].refused(f"{reason}\n{said}")

    def _remedy(self) -> str:
        if setting := self._setting_that_helps():
            return f"It has one with {setting} in {FILE_NAME}."
        return "Choose a version that has one, or build a wheel and list its path."

    def _setting_that_helps(self) -> str | None:
        python, architecture = self.target.python, self.target.architecture
        others = {
            f'architecture = "{each}"': lambda_target(python, each)
            for each in get_args(Architecture)
        } | {
            f'python = "{each}"': lambda_target(each, architecture)
            for each in reversed(get_args(PythonVersion))
        }
        for setting, other in others.items():
            if self.target.name == "lambda" and other != self.target and self._resolves_for(other):
                return setting
        return None

    def _resolves_for(self, target: Target) -> bool:
        try:
            replace(self, target=target)._compile(())
        except UvFailed:
            return False
        return True


def _names(lines: Sequence[str]) -> set[str]:
    return {name for text in lines if (name := Line(text).name)}


def _make_scripts_portable(folder: Path) -> None:
    """uv has written this machine's Python into them."""
    for script in filter(Path.is_file, folder.glob("*")):
        if head := _SCRIPT_HEAD.match(content := script.read_bytes()):
            script.unlink()  # It may be a link into uv's cache.
            script.write_bytes(b"#!/usr/bin/env python3\n" + content[head.end() :])
            script.chmod(0o755)

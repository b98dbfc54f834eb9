"""Imports a project's DAG files in turn, so that none of them hides another's trouble."""

import io
import re
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

from tidegate.errors import TidegateError
from tidegate.loading.compiler import compile_dags
from tidegate.loading.exchange import Answer, Request, took_too_long
from tidegate.loading.folder import may_define_dags
from tidegate.loading.import_isolation import ImportIsolation
from tidegate.loading.plugin_check import check_plugin_file, check_what_airflow_would_read
from tidegate.loading.problems import Problems
from tidegate.loading.source_check import warn_of_sources, warn_of_syntax
from tidegate.loading.stand_ins import standing_in
from tidegate.loading.time_limit import TookTooLong, time_limit
from tidegate.sdk.definitions import Definitions, Location, collecting, own_trail
from tidegate.sdk.files.dag_files import defined_dags
from tidegate.sdk.home.importing import import_file, read_file
from tidegate.settings import DEFAULT_PROFILE

# At the top level: a factory's DAGs belong to the files that call it.
_MAKES_DAGS = re.compile(rb"^(\S.*\bDAG\s*\(|DAG\s*\(|@(\w+\.)*(dag|asset)\b)", re.MULTILINE)


class _Output(io.TextIOWrapper):
    """Turns the first thing that a file prints into a warning."""

    def __init__(self, problems: Problems, file: Location) -> None:
        super().__init__(io.BytesIO(), encoding="utf-8")
        self._problems = problems
        self._file = file
        self._warned = False

    def write(self, text: str) -> int:
        if text.strip() and not self._warned:
            self._warned = True
            self._problems.warn(
                self._problems.first_own(own_trail(), self._file),
                f"This prints {text.strip()[:80]!r} whenever the file is imported, which every "
                "worker does. Move the work into a task.",
            )
        return len(text)


class Loader:
    def __init__(self, request: Request) -> None:
        self._request, self._home = request, request.home
        self._candidates = [file for file in request.files if may_define_dags(self._source(file))]
        self._problems = Problems(self._home, self._candidates)
        self._definitions = Definitions()
        self._isolation = ImportIsolation(self._home, request.modules, self._definitions)
        self._imported: set[Path] = set()

    def _source(self, file: str) -> bytes:
        return read_file(self._home.root / file)

    @property
    def files(self) -> list[str]:
        """In the order in which to run them."""
        files = [*self._home.plugin_files, *self._candidates]
        return [file for file in dict.fromkeys(files) if file not in self._request.left_out]

    def run(self, file: str) -> None:
        top = Location(str(self._home.root / file), 1)
        with collecting(self._definitions), redirect_stdout(_Output(self._problems, top)):
            if file in self._home.plugin_files:
                check_plugin_file(file, self._problems)
            if file in self._candidates:
                self._run_dag_file(file, top)

    def _run_dag_file(self, file: str, top: Location) -> None:
        definitions, problems = self._definitions, self._problems
        dags, strays = len(definitions.dags), len(definitions.strays)
        uncalled, stand_ins = len(definitions.uncalled), definitions.stand_ins
        failure: BaseException | None = None
        with self._isolation.set_aside(file):
            try:
                with time_limit(self._request.import_seconds, self._home), standing_in(problems):
                    import_file(self._home, Path(top.file))
            except BaseException as error:
                failure = error
            self._imported |= {Path(top.file), *self._own_modules()}
        incomplete = definitions.stand_ins > stand_ins
        if isinstance(failure, TookTooLong):
            message = took_too_long(file, self._request.import_seconds)
            problems.failure(TidegateError(message).with_traceback(failure.__traceback__), top)
        # After a stand-in, what went wrong may only follow from the import that failed.
        elif failure and not incomplete:
            problems.failure(failure, top)
        if failure or incomplete:
            self._isolation.forget_last()
            del definitions.dags[dags:], definitions.strays[strays:]
            # The file may have been about to call them.
            while len(definitions.uncalled) > uncalled:
                definitions.uncalled.popitem()

    def _own_modules(self) -> Iterator[Path]:
        for module in self._isolation.new_modules():
            if file := vars(module).get("__file__"):
                yield self._home.path_of(file)

    def answer(self) -> Answer:
        request, home, problems = self._request, self._home, self._problems
        self._isolation.bring_back()
        paths = {str(home.root / file) for file in self._candidates}
        found = defined_dags(paths, self._definitions)
        self._report_definitions()
        manifest, graphs = compile_dags(
            [(home.file_name(path), dag) for path, dag in found],
            request.code,
            request.settings,
            request.now,
            problems,
            self._definitions.trails,
        )
        self._read_the_rest()
        if not found and not problems.errors and not request.left_out:
            problems.warn(
                Location(str(home.dags_folder), 1),
                "There are no DAGs. A file is imported only if it holds the word airflow or "
                "tidegate, and the word dag or asset.",
            )
        files = {home.shown(path) for path, _ in found} | self._failed_dag_files()
        errors, warnings = tuple(problems.errors), tuple(problems.warnings)
        return Answer(manifest, tuple(graphs), errors, warnings, tuple(sorted(files)))

    def _report_definitions(self) -> None:
        problems, definitions = self._problems, self._definitions
        for location, message, argument, trail in definitions.refusals:
            with problems.reached_by(trail):
                problems.error(location, message, argument)
        for warning in definitions.warnings:
            problems.warn(*warning)
        for location, name in definitions.uncalled.values():
            problems.warn(location, f"The @dag function {name} is never called. Add {name}().")
        for task in definitions.strays:
            if task.dag is None:
                problems.warn(
                    task.defined_at, f"Task {task.task_id} is in no DAG, so it never runs."
                )

    def _read_the_rest(self) -> None:
        others = [
            p for name, p in self._request.settings.profiles.items() if name != DEFAULT_PROFILE
        ]
        alike = not any(each.image or each.requirements for each in others)
        warn_of_sources(self._imported, self._problems, one_set=alike)
        failed = {error.file for error in self._problems.errors}
        unread = {self._home.root / file for file in set(self._request.files) - failed}
        warn_of_syntax(unread - self._imported, self._problems)
        check_what_airflow_would_read(self._problems)

    def _failed_dag_files(self) -> set[str]:
        """A helper can hold the words that have a file imported, and still be no DAG file."""
        errors = self._problems.errors
        failed = {*(error.file for error in errors), *self._request.left_out}
        helpers = {error.origin.rpartition(":")[0] for error in errors}
        return {
            file
            for file in failed.intersection(self._candidates)
            if file not in helpers or _MAKES_DAGS.search(self._source(file))
        }

"""The process that imports the DAG files. It talks to its parent through files in one folder."""

import faulthandler
import io
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from tidegate.airflow_compat import airflow_names
from tidegate.airflow_compat.importer import UnsupportedImport
from tidegate.loading.compiler import compile_dags
from tidegate.loading.exchange import ANSWER, CURRENT_FILE, LAST_WORDS, REQUEST, Answer, Request
from tidegate.loading.folder import may_define_dags
from tidegate.loading.import_isolation import ImportIsolation, hide_what_stays_behind
from tidegate.loading.problems import Problems, describe
from tidegate.loading.source_check import source_errors
from tidegate.loading.stand_ins import standing_in
from tidegate.model import codec
from tidegate.sdk.definitions import Definitions, Location, call_stack, collecting
from tidegate.sdk.files.dag_files import defined_dags
from tidegate.sdk.home.importing import import_file, read_file
from tidegate.sdk.home.plugins import start_plugins
from tidegate.settings import DEFAULT_PROFILE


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
            stack = (Location(frame.f_code.co_filename, frame.f_lineno) for frame in call_stack())
            self._problems.warn(
                self._problems.first_own(stack, self._file),
                f"This prints {text.strip()[:80]!r} whenever the file is imported, which every "
                "worker does. Move the work into a task.",
            )
        return len(text)


class _Loader:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._problems = Problems(request.home)
        self._definitions = Definitions()
        self._isolation = ImportIsolation(request.home, request.modules, self._definitions)
        # The lines that reading the files has already found fault with.
        self._faulted: set[Location] = set()

    def read(self, file: str) -> bool:
        """Whether the file is one to import."""
        path = self._request.home.root / file
        source = read_file(path)
        for line, message in source_errors(source):
            self._faulted.add(Location(str(path), line))
            self._problems.error(Location(str(path), line), message)
        return may_define_dags(source) and file not in self._request.crashed

    def run(self, file: str) -> None:
        top = Location(str(self._request.home.root / file), 1)
        definitions = self._definitions
        uncalled, stand_ins = len(definitions.uncalled), definitions.stand_ins
        dags, strays = len(definitions.dags), len(definitions.strays)
        failure = None
        try:
            with (
                self._isolation.set_aside(file),
                collecting(definitions),
                standing_in(self._faulted),
                redirect_stdout(_Output(self._problems, top)),
            ):
                import_file(self._request.home, Path(top.file))
        except BaseException as error:
            failure = error
        incomplete = definitions.stand_ins > stand_ins
        if incomplete:
            # These lack tasks, and what went wrong may only follow from the refused import.
            del definitions.dags[dags:], definitions.strays[strays:]
        elif failure:
            origin = self._problems.origin(failure, top)
            known = isinstance(failure, UnsupportedImport | SyntaxError) and origin in self._faulted
            if not known:
                self._problems.error(origin, describe(failure))
        # The file may have been about to call them.
        while (failure or incomplete) and len(definitions.uncalled) > uncalled:
            definitions.uncalled.popitem()

    def answer(self) -> Answer:
        request, problems, definitions = self._request, self._problems, self._definitions
        for refusal in definitions.refusals:
            problems.error(*refusal)
        for warning in definitions.warnings:
            problems.warn(*warning)
        for location, name in definitions.uncalled.values():
            problems.warn(location, f"The @dag function {name} is never called. Add {name}().")
        for task in definitions.strays:
            if task.dag is None:
                problems.warn(task.location, f"Task {task.task_id} is in no DAG, so it never runs.")
        self._isolation.bring_back()
        home = request.home
        found = defined_dags({str(home.root / file) for file in request.files}, definitions)
        dags = [(home.file_name(path), dag) for path, dag in found]
        manifest, graphs = compile_dags(dags, request.code, request.settings, request.now, problems)
        if not dags and not problems.errors and not request.crashed:
            problems.warn(
                Location(str(home.dags_folder), 1),
                "There are no DAGs. A file is imported only if it holds the word airflow or "
                "tidegate, and the word dag or asset.",
            )
        return Answer(manifest, tuple(graphs), tuple(problems.errors), tuple(problems.warnings))


def main(exchange: Path) -> None:
    request = codec.decode(Request, (exchange / REQUEST).read_bytes())
    sys.path[:0] = map(str, request.extra_path)
    os.environ.update(request.settings.profiles[DEFAULT_PROFILE].environment)
    hide_what_stays_behind(request.home)
    loader = _Loader(request)
    with (
        (exchange / LAST_WORDS).open("w") as last_words,
        request.home.entered(),
        airflow_names(),
    ):
        faulthandler.enable(last_words, all_threads=False)
        with collecting(Definitions()):
            start_plugins(request.home)
        for file in [file for file in request.files if loader.read(file)]:
            (exchange / CURRENT_FILE).write_text(file, encoding="utf-8")
            faulthandler.dump_traceback_later(request.import_seconds, exit=True, file=last_words)
            loader.run(file)
        faulthandler.cancel_dump_traceback_later()
        (exchange / CURRENT_FILE).unlink(missing_ok=True)
        (exchange / ANSWER).write_bytes(codec.encode(loader.answer()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    # Threads and exit handlers that DAG files left behind must not keep the parent waiting.
    os._exit(0)

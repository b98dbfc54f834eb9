"""Loads a project in a child process, so that nothing a DAG file does can harm the caller."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pathspec import GitIgnoreSpec

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.loading.exchange import (
    ANSWER,
    CURRENT_FILE,
    LAST_WORDS,
    REQUEST,
    Answer,
    Request,
    took_too_long,
)
from tidegate.loading.folder import (
    home_of,
    ignore_syntax,
    modules_in,
    require_folders,
    shipped_files,
)
from tidegate.loading.ignoring import IgnoreFiles
from tidegate.loading.packing import packed
from tidegate.loading.problems import Problems
from tidegate.loading.result import LoadResult, Problem
from tidegate.model import codec
from tidegate.model.release import Release
from tidegate.sdk.buckets import BUCKETS_VARIABLE
from tidegate.sdk.definitions import Location
from tidegate.sdk.secrets.lookup import named_in
from tidegate.settings import Settings

_FRAME = re.compile(r'File "(.*)", line (\d+)')


def load_project(
    project: Path,
    settings: Settings,
    extra_path: Sequence[Path] = (),
    *,
    import_seconds: float = limits.IMPORT_SECONDS,
    now: datetime | None = None,
    left_out: Sequence[str] = (),
) -> LoadResult:
    """`extra_path` holds the project's requirements. `import_seconds` is for each file.

    `now` bears on errors and warnings, and never on the release. The files that are `left_out`
    ship, but are not run.
    """
    try:
        require_folders(project, settings)
        home = home_of(project, settings)
        problems = Problems(home)
        shipped, code = packed(home, shipped_files(home), problems)
        ignoring = IgnoreFiles(home.dags_folder, ignore_syntax(settings))
        unwanted = GitIgnoreSpec.from_lines(f"/{pattern}" for pattern in settings.leave_out)
        scanned = [p for p in ignoring.scanned(shipped) if not unwanted.match_file(home.shown(p))]
    except Invalid as error:
        return _failure(settings, str(error))
    except OSError as error:
        return _failure(settings, f"{error.filename} cannot be read: {error.strerror}.")
    for warning in ignoring.warnings:
        problems.warn(*warning)
    request = Request(
        home=home,
        files=tuple(map(home.shown, modules_in(scanned, nested=False))),
        modules=tuple(map(home.shown, modules_in(shipped, nested=True))),
        left_out=tuple(left_out),
        code=codec.digest(code),
        settings=settings,
        extra_path=tuple(path.resolve() for path in extra_path),
        import_seconds=import_seconds,
        now=now or datetime.now(UTC),
    )
    answer = _ask_until_answered(request, problems)
    if answer is None:
        return LoadResult(errors=tuple(sorted(problems.errors)))
    errors = tuple(sorted({*problems.errors, *answer.errors}))
    manifest = replace(answer.manifest, dags_folder=home.dags)
    release = None if errors else Release.of(manifest, answer.graphs, code)
    warnings = tuple(sorted({*problems.warnings, *answer.warnings}))
    return LoadResult(errors, warnings, answer.graphs, release, home.dags, answer.dag_files)


def _failure(settings: Settings, message: str) -> LoadResult:
    return LoadResult(errors=(Problem(settings.dags_folder, 1, message),))


def _ask_until_answered(request: Request, problems: Problems) -> Answer | None:
    """A file that ends the child is reported, and the next child leaves it out."""
    while True:
        with tempfile.TemporaryDirectory(prefix="tidegate-load-") as folder:
            exchange = Path(folder)
            ending = _run_child(request, exchange)
            if (exchange / ANSWER).exists():
                return codec.decode(Answer, (exchange / ANSWER).read_bytes())
            if not (exchange / CURRENT_FILE).exists():
                problems.error(
                    Location(str(request.home.dags_folder), 1), f"Loading failed: {ending}."
                )
                return None
            file = (exchange / CURRENT_FILE).read_text(encoding="utf-8")
            last_words = (exchange / LAST_WORDS).read_text(errors="replace")
        stack = [Location(path, int(line)) for path, line in _FRAME.findall(last_words)]
        message = (
            took_too_long(file, request.import_seconds)
            if last_words.startswith("Timeout")
            else f"Importing {Path(file).name} crashed Python: {ending}."
        )
        top = Location(str(request.home.root / file), 1)
        origin = problems.first_own(stack, top)
        problems.error(origin, message)
        if origin.file != top.file:
            problems.errors.add(Problem.passed_on(file, 1, problems.where(origin), message))
        request = replace(request, left_out=(*request.left_out, file))


def _run_child(request: Request, exchange: Path) -> str:
    """Returns how it ended, in words."""
    (exchange / REQUEST).write_bytes(codec.encode(request))
    # A worker will not have the connections and variables of the shell that this runs in.
    inherited = dict(os.environ.items() - named_in(os.environ).items())
    environment = inherited | {
        # Real names are not known before the deploy.
        BUCKETS_VARIABLE: json.dumps({name: name for name in request.settings.buckets}),
        # A DAG that loops over a set must come out the same each time.
        "PYTHONHASHSEED": "0",
    }
    # A file, because a process that a DAG file started would keep a pipe open.
    with (exchange / "stderr").open("wb") as stderr:
        try:
            status = subprocess.run(
                [sys.executable, "-B", "-P", "-m", "tidegate.loading.child", str(exchange)],
                cwd=request.home.root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                timeout=limits.LOAD_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            (exchange / CURRENT_FILE).unlink(missing_ok=True)
            return f"it took more than the limit of {limits.LOAD_SECONDS} seconds"
    ending = f"signal {-status}" if status < 0 else f"exit status {status}"
    last_line = (exchange / "stderr").read_text(errors="replace").strip().rpartition("\n")[2]
    return f"{ending}, after {last_line[:300]!r}" if last_line else ending

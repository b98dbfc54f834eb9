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

from tidegate import limits
from tidegate.loading.exchange import ANSWER, CURRENT_FILE, LAST_WORDS, REQUEST, Answer, Request
from tidegate.loading.folder import python_files, shipped_files
from tidegate.loading.problems import Problems
from tidegate.loading.result import DAGS_FOLDER, LoadResult, Problem
from tidegate.model import codec
from tidegate.model.release import Release, zip_files
from tidegate.sdk.buckets import BUCKETS_VARIABLE
from tidegate.sdk.configuration.options import OPTIONS_FILE, options_of
from tidegate.sdk.definitions import Location
from tidegate.sdk.secrets.variables import FIXED_FILE, fixed_variables
from tidegate.sdk.unsupported import not_supported
from tidegate.settings import DEFAULT_PROFILE, Settings

_FRAME = re.compile(r'File "(.*)", line (\d+)')


def load_project(
    project: Path,
    settings: Settings,
    extra_path: Sequence[Path] = (),
    *,
    import_seconds: float = limits.IMPORT_SECONDS,
    now: datetime | None = None,
) -> LoadResult:
    """`extra_path` holds the project's requirements. `import_seconds` is for each file.

    `now` bears on errors and warnings, and never on the release.
    """
    root = project.resolve() / DAGS_FOLDER
    if not root.is_dir():
        return _failure(f"{project} has no {DAGS_FOLDER}/ folder. `tidegate init` writes one.")
    variables = fixed_variables(settings.profiles[DEFAULT_PROFILE].environment)
    # They ship with the code, so that a run keeps the graph that it started with.
    fixed = {FIXED_FILE: json.dumps(variables).encode()} if variables else {}
    fixed[OPTIONS_FILE] = json.dumps(options_of(settings)).encode()
    try:
        shipped = shipped_files(root)
        if (size := sum(path.stat().st_size for path in shipped.values())) > limits.CODE_BYTES:
            return _failure(
                f"The folder holds {size // limits.MIB:,} MiB, and the limit is "
                f"{limits.CODE_BYTES // limits.MIB}. Keep large data files in S3."
            )
        code = zip_files({name: path.read_bytes() for name, path in shipped.items()} | fixed)
    except OSError as error:
        return _failure(f"{error.filename} cannot be read: {error.strerror}.")
    request = Request(
        root=root,
        files=tuple(python_files(root, shipped)),
        code=codec.digest(code),
        settings=settings,
        variables=variables,
        extra_path=tuple(path.resolve() for path in extra_path),
        import_seconds=import_seconds,
        now=now or datetime.now(UTC),
    )
    problems = Problems(root)
    problems.errors.update(_plugins(project))
    answer = _ask_until_answered(request, problems)
    if answer is None:
        return LoadResult(errors=tuple(sorted(problems.errors)))
    errors = tuple(sorted({*problems.errors, *answer.errors}))
    release = None if errors else Release.of(answer.manifest, answer.graphs, code)
    return LoadResult(errors, tuple(sorted(answer.warnings)), answer.graphs, release)


def _plugins(project: Path) -> list[Problem]:
    """Airflow would load these, so to pass over them would change what the DAGs do."""
    message = not_supported("plugins", "The plugins/ folder")
    return [
        Problem(path.relative_to(project).as_posix(), 1, message)
        for path in project.glob("plugins/**/*.py")
        if path.is_file() and path.stat().st_size
    ]


def _failure(message: str) -> LoadResult:
    return LoadResult(errors=(Problem(DAGS_FOLDER, 1, message),))


def _ask_until_answered(request: Request, problems: Problems) -> Answer | None:
    """A file that ends the child is reported, and the next child leaves it out."""
    while True:
        with tempfile.TemporaryDirectory(prefix="tidegate-load-") as folder:
            exchange = Path(folder)
            ending = _run_child(request, exchange)
            if (exchange / ANSWER).exists():
                return codec.decode(Answer, (exchange / ANSWER).read_bytes())
            if not (exchange / CURRENT_FILE).exists():
                problems.error(Location(str(request.root), 1), f"Loading failed: {ending}.")
                return None
            file = (exchange / CURRENT_FILE).read_text(encoding="utf-8")
            last_words = (exchange / LAST_WORDS).read_text(errors="replace")
        stack = (Location(path, int(line)) for path, line in _FRAME.findall(last_words))
        problems.error(
            problems.first_own(stack, Location(str(request.root / file), 1)),
            f"Importing {file} took more than the limit of {request.import_seconds:g} seconds. "
            "Move slow work into a task."
            if last_words.startswith("Timeout")
            else f"Importing {file} crashed Python: {ending}.",
        )
        request = replace(request, crashed=(*request.crashed, file))


def _run_child(request: Request, exchange: Path) -> str:
    """Returns how it ended, in words."""
    (exchange / REQUEST).write_bytes(codec.encode(request))
    environment = os.environ | {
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
                cwd=request.root.parent,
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

"""Answers from a project's files, for when there is no stack to ask."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from difflib import get_close_matches
from pathlib import Path

from tidegate.clock import SystemClock
from tidegate.control.jobs.registration import register
from tidegate.control.views.dags import Dags
from tidegate.errors import Invalid, NotFound
from tidegate.memory.stack import MemoryStack
from tidegate.memory.store import MemoryBlobs, MemoryStore
from tidegate.model import codec
from tidegate.model.release import Release
from tidegate.packages.private import REQUIREMENTS_VARIABLE, pins_our_libraries
from tidegate.packages.startup import use_requirements
from tidegate.runtime.worker import Worker
from tidegate.settings import load_settings
from tidegate_cli.client.api import Body
from tidegate_cli.project.loading import load
from tidegate_cli.terminal import output
from tidegate_infra.requirements import host_path


def release_with(project: Path, dag_id: str) -> Release:
    """The project as a deploy would register it, which must have this DAG."""
    _, loaded = load(project)
    if loaded.release is None:
        for error in loaded.errors:
            output.remark(f"error: {error}", "red")
        raise Invalid(f"The DAG files have {output.count(len(loaded.errors), 'error')}.")
    if dag_id not in loaded.release.manifest.dags:
        near = get_close_matches(dag_id, loaded.release.manifest.dags, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else "`tidegate check` lists them."
        raise NotFound(f"There is no DAG {dag_id!r}. {hint}")
    return loaded.release


@contextmanager
def requirements_of(project: Path) -> Iterator[None]:
    """Inside, this process and its children can import what the project requires."""
    path, modules, variables = list(sys.path), dict(sys.modules), dict(os.environ)
    try:
        for folder in reversed(_requirements(project)):
            use_requirements(folder)
        yield
    finally:
        sys.path[:] = path
        sys.modules.update(modules)
        os.environ.clear()
        os.environ.update(variables)


def hand_over_if_pinned(project: Path) -> None:
    """Ends this process once a new one has run its command, if it must make room for pins.

    This one has imported libraries of which the project has other versions.
    """
    folders = [str(folder) for folder in _requirements(project)]
    if REQUIREMENTS_VARIABLE not in os.environ and pins_our_libraries(folders):
        variables = os.environ | {REQUIREMENTS_VARIABLE: os.pathsep.join(folders)}
        sys.exit(subprocess.call([sys.executable, *sys.orig_argv[1:]], env=variables))


def _requirements(project: Path) -> list[Path]:
    return host_path(project.resolve(), load_settings(project))


def next_runs(project: Path, dag_id: str, limit: int) -> Body:
    """What `GET /dags/{dag_id}/nextRuns` would say just after a first deploy."""
    hand_over_if_pinned(project)
    release = release_with(project, dag_id)
    clock, store, blobs = SystemClock(), MemoryStore(), MemoryBlobs()
    # The stack is never set going, so no task runs. Its worker evaluates a custom timetable.
    services = MemoryStack(clock, Worker(store, blobs, clock).handle, store, blobs).services
    with requirements_of(project), redirect_stdout(sys.stderr):
        register(services, release)
        dags = Dags(services)
        dag = dags.get(dag_id)
        ticks = [codec.to_plain(tick) for tick in dags.coming(dag, limit)]
    runs = [
        {name.replace("interval_", "data_interval_"): moment for name, moment in tick.items()}
        for tick in ticks
    ]
    return {"next_runs": runs, "timezone": dag.spec.timezone, "is_paused": dag.state.paused}

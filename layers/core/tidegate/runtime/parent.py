"""What runs in a DAG file's parent process, and in each try that it forks."""

import atexit
import importlib
import logging
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from tidegate.clock import SystemClock
from tidegate.ports import Clock
from tidegate.runtime import spawned
from tidegate.runtime.code import DagSource
from tidegate.runtime.orders import AnyOrder, carry_out, code_of, order_in
from tidegate.runtime.process import remote
from tidegate.runtime.process.forks import Leftovers, Nursery, peak_bytes
from tidegate.runtime.process.line import Line
from tidegate.runtime.process.log import output_to
from tidegate.runtime.process.time_limits import Cancelled, TimeLimits
from tidegate.runtime.session import Surroundings
from tidegate.sdk.secrets.lookup import reading_from, tell_of_secrets

CANCEL_SIGNAL = signal.SIGUSR1
# What a try imports of these, the parent imports for the next. Others might not survive a fork.
_KEPT_WARM = ("tidegate.", "airflow.", "jinja2", "pendulum", "dateutil", "asyncio", "encodings.")
_EXIT_TIME = timedelta(seconds=5)


@dataclass(frozen=True, kw_only=True)
class Birth:
    """The order for which a parent is started, and what it takes along from the worker."""

    order: AnyOrder
    # Orders that agree in this share a parent.
    file: str
    deadline: datetime | None
    folder: str
    dags: DagSource
    clock: Clock
    has_vault: bool
    # False for a file that each try must import for itself.
    imports: bool


def run_parent(birth: Birth, line: Line) -> None:
    clock = birth.clock if isinstance(birth.clock, SystemClock) else remote.RemoteClock(line)
    environment, shared_bytes = dict(os.environ), peak_bytes()
    tell_of_secrets(lambda text: line.ask("secret", text=text))
    os.chdir(birth.folder)
    spawned.become_main()
    # It is never left: the process ends inside.
    for_life = ExitStack()
    around = Surroundings(
        store=remote.RemoteReader(line),
        blobs=remote.RemoteBlobs(line),
        clock=clock,
        dags=birth.dags,
        vault=remote.RemoteVault(line) if birth.has_vault else None,
        log=for_life.enter_context(output_to(os.dup(1), clock)),
        limits=TimeLimits(clock, birth.deadline),
    )
    if birth.imports and not _imported(birth.order, around, for_life):
        line.ask("unfit")
        return
    nursery = Nursery(line)
    leftovers = Leftovers()
    for ended in nursery.tries(partial(_run_try, line, around, environment)):
        modules, _ = line.ask("ended", exit=ended, own_bytes=peak_bytes() - shared_bytes)
        if modules and birth.imports:
            for name in modules:
                with suppress(Exception):
                    importlib.import_module(name)
            if leftovers.found():
                return


def _imported(order: AnyOrder, around: Surroundings, for_life: ExitStack) -> bool:
    """Whether tries can be forked from here. If the import fails, a try will say how."""
    leftovers = Leftovers()
    try:
        with around.limits.for_task(), reading_from(around.vault):
            for_life.enter_context(code_of(order, around.dags))()
    except BaseException:
        return False
    if left := leftovers.found():
        around.log.info("Each try imports %s anew, since it leaves %s.", order.file, left)
    return not left


def _run_try(line: Line, around: Surroundings, environment: dict[str, str]) -> None:
    modules = set(sys.modules)
    # Those so far tidy up what the worker or the parent has, and the next try needs.
    atexit._clear()
    signal.signal(CANCEL_SIGNAL, _cancel)
    given, _ = line.ask("order", pid=os.getpid())
    # Lambda sets some variables anew for each invocation.
    os.environ.update(given["environment"].items() - environment.items())
    for name in environment.keys() - given["environment"].keys():
        os.environ.pop(name, None)
    os.chdir(given["folder"])
    tempfile.tempdir = os.environ["TMPDIR"] = given["folder"]
    deadline = given["deadline"] and datetime.fromisoformat(given["deadline"])
    limits = TimeLimits(
        around.clock, deadline, lambda seconds, why: line.ask("watch", seconds=seconds, reason=why)
    )
    answer: dict[str, object]
    try:
        answer = {"reply": carry_out(order_in(given["payload"]), replace(around, limits=limits))}
    except Cancelled:
        return
    except Exception as error:
        answer = {"error": remote.described(error)}
    finally:
        _flush()
    new = [name for name in list(sys.modules) if name not in modules]
    warm = [name for name in new if name.startswith(_KEPT_WARM)]
    line.ask("answer", pid=os.getpid(), modules=warm, **answer)
    _run_exit_handlers(limits)


def _run_exit_handlers(limits: TimeLimits) -> None:
    """Clients send what they have buffered in these. The outcome stands whatever they do."""
    left = limits.until_killed()
    seconds = (_EXIT_TIME if left is None else min(left, _EXIT_TIME)).total_seconds()
    if seconds > 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        atexit._run_exitfuncs()
        _flush()


def _cancel(*_: object) -> None:
    raise Cancelled


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__, *logging.root.handlers):
        with suppress(Exception):
            stream.flush()  # type: ignore[union-attr]

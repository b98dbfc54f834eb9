"""Puts the process back as it was, so that what one task leaves does not reach the next."""

import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from tidegate.runtime.process.children import children_ended

_FOLDER_PREFIX = "tidegate-task-"


@contextmanager
def isolated() -> Iterator[None]:
    with _fresh_folder(), _settings_kept(), _signals_kept(), children_ended():
        yield


def own_folder() -> Path:
    """A temporary folder that `remove_abandoned_folders` finds if this process dies."""
    return Path(tempfile.mkdtemp(prefix=f"{_FOLDER_PREFIX}{os.getpid()}-")).resolve()


def remove_abandoned_folders() -> None:
    """After a time-out or a crash, Lambda starts a new process and keeps the temporary folder."""
    if not Path("/proc/self").exists():
        return
    for folder in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*"):
        process = folder.name.removeprefix(_FOLDER_PREFIX).partition("-")[0]
        if not Path("/proc", process).exists():
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _fresh_folder() -> Iterator[None]:
    folder = own_folder()
    try:
        with chdir(folder):
            yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _settings_kept() -> Iterator[None]:
    environment, path, temporary = dict(os.environ), list(sys.path), tempfile.tempdir
    os.umask(umask := os.umask(0o077))
    # `boto3.setup_default_session` may hold another role's credentials.
    session = getattr(sys.modules.get("boto3"), "DEFAULT_SESSION", None)
    try:
        yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment.items() - os.environ.items())
        time.tzset()
        os.umask(umask)
        sys.path[:], tempfile.tempdir = path, temporary
        if boto3 := sys.modules.get("boto3"):
            vars(boto3)["DEFAULT_SESSION"] = session


@contextmanager
def _signals_kept() -> Iterator[None]:
    # Only the main thread can set a handler.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
    had_alarm = any(signal.getitimer(signal.ITIMER_REAL))
    try:
        yield
    finally:
        if not had_alarm:
            signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in handlers.items():
            if handler is not None and signal.getsignal(number) is not handler:
                signal.signal(number, handler)


@contextmanager
def loggers_kept() -> Iterator[None]:
    """Enter it after the DAG file is imported: what a module sets up, it sets up only once."""
    before = {
        logger: (list(logger.handlers), list(logger.filters), logger.level, logger.propagate)
        for logger in _loggers()
    }
    disabled = {logger for logger in before if logger.disabled}
    modules, threshold = set(sys.modules), logging.root.manager.disable
    try:
        yield
    finally:
        imported = sys.modules.keys() - modules
        for logger in _loggers():
            if logger in before or logger.name.partition(".")[0] not in imported:
                state = before.get(logger, ([], [], logging.NOTSET, True))
                logger.handlers, logger.filters, logger.level, logger.propagate = state
                logger.disabled = logger in disabled
        # This also makes every logger look at its level again.
        logging.disable(threshold)


def _loggers() -> list[logging.Logger]:
    named = list(logging.root.manager.loggerDict.values())
    return [logging.root, *(each for each in named if isinstance(each, logging.Logger))]

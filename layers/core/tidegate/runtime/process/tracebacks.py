"""An exception as its author wants to read it."""

import importlib
import traceback

from tidegate.errors import TidegateError
from tidegate.sdk.definitions import is_library_file
from tidegate.sdk.exceptions import AirflowException, AirflowTaskTimeout
from tidegate.sdk.secrets.lookup import masked

_ERROR_CHARS = 500


def user_traceback(error: BaseException) -> str:
    """The traceback without the frames of Tidegate and of the import system."""
    report = traceback.TracebackException.from_exception(error)
    waiting = [report]
    while waiting:
        each = waiting.pop()
        each.stack[:] = [frame for frame in each.stack if not _is_machinery(frame.filename)]
        waiting += filter(None, [each.__cause__, each.__context__, *(each.exceptions or ())])
    return "".join(report.format()).rstrip()


def one_line(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        text = f"The code called sys.exit({error.code!r})."
    elif isinstance(error, TidegateError | AirflowException | AirflowTaskTimeout) and error.args:
        text = str(error)
    else:
        text = "".join(traceback.format_exception_only(error))
    line = " ".join(masked(text).split())[:_ERROR_CHARS]
    # A lone surrogate, as from an undecodable file name, cannot be stored.
    return line.encode(errors="backslashreplace").decode()


def _is_machinery(file: str) -> bool:
    return is_library_file(file) or file.startswith("<frozen ") or file == importlib.__file__

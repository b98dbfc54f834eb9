"""Starts a handler as Lambda's Python runtime does, and calls it for each line of its input.

Only the temporary folder can be written, and there is no /dev/shm.
"""

import _multiprocessing
import errno
import json
import os
import site
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

WRITABLE = (os.environ["TMPDIR"], "/dev/null", "/proc/self/")


def set_path():
    code, runtime = os.environ["LAMBDA_TASK_ROOT"], os.environ["LAMBDA_RUNTIME_DIR"]
    sys.path.insert(0, runtime)
    # The layer is added only for a function that sets no PYTHONPATH, and never for its children.
    if "PYTHONPATH" not in os.environ:
        sys.path.insert(0, str(Path(code).parents[1] / "opt/python"))
        os.environ["PYTHONPATH"] = runtime
    sys.path.insert(0, code)
    site.addsitedir(code)


def refuse_writes(event, arguments):
    """Permissions would not stop root, as whom these tests may run."""
    opens_to_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (opens_to_write or event == "os.mkdir") and not isinstance(arguments[0], int):
        path = Path(os.fsdecode(arguments[0])).absolute()
        if not str(path).startswith(WRITABLE) and not (event == "os.mkdir" and path.exists()):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))


class SemLock(_multiprocessing.SemLock):
    def __new__(cls, *arguments):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))


def serve(replies):
    module, _, name = os.environ["_HANDLER"].rpartition(".")
    handler = getattr(import_module(module), name)
    context = SimpleNamespace(get_remaining_time_in_millis=lambda: 900_000)
    for line in sys.stdin:
        print(json.dumps(handler(json.loads(line), context)), file=replies, flush=True)


if __name__ == "__main__":
    set_path()
    sys.addaudithook(refuse_writes)
    _multiprocessing.SemLock = SemLock
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)
        serve(replies)

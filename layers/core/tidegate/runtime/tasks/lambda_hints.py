"""What a function lacks that an ordinary machine has shows as errors that name neither."""

import errno
import os
import traceback
from pathlib import PurePath

_NO_SHARED_MEMORY = (
    "Lambda has no /dev/shm, which multiprocessing's pools, queues and locks need. Use "
    "ThreadPoolExecutor, multiprocessing's Process with a Pipe, a mapped task, or "
    'executor="container".'
)
_READ_ONLY = "On Lambda only /tmp can be written. The task's working folder is in it."
_SHARING = {("multiprocessing", "synchronize.py"), ("multiprocessing", "shared_memory.py")}


def add_lambda_hint(error: BaseException) -> None:
    if "LAMBDA_TASK_ROOT" not in os.environ or not isinstance(error, OSError):
        return
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    if any(PurePath(file).parts[-2:] in _SHARING for file in files):
        error.add_note(_NO_SHARED_MEMORY)
    elif error.errno == errno.EROFS:
        error.add_note(_READ_ONLY)

"""ministack, except that a burst of invocations first waits for the processes that are warm.

ministack starts a process for each invocation that finds none free. On Lambda those start side by
side. Here they share a few cores, so each start slows the rest, and more invocations find none.
It has no setting for this, so two of its functions are wrapped, and its version is pinned.
"""

import threading
from collections import defaultdict
from typing import Any

from ministack import app
from ministack.core.lambda_runtime import acquire_worker, release_worker
from ministack.services import lambda_svc

from tidegate_cli.local import renewed_tokens

_STARTED_WITHOUT_WAITING = 2
# Much less than a start takes, so that parallel tasks still run side by side.
_PATIENCE_SECONDS = 0.25
# The runner's steps are all short, so its line always moves.
_PATIENCE_BY_HANDLER = {"tidegate_functions.runner.handler": 60}

_freed: defaultdict[str, threading.Condition] = defaultdict(threading.Condition)


def _acquire(function: str, config: dict[str, Any], code: bytes, qualifier: str) -> Any:
    def free_process() -> Any:
        lease = acquire_worker(function, config, code, qualifier, _STARTED_WITHOUT_WAITING)
        return lease if lease[0] else None

    patience = _PATIENCE_BY_HANDLER.get(config["Handler"], _PATIENCE_SECONDS)
    with _freed[function]:
        lease = _freed[function].wait_for(free_process, patience)
    return lease or acquire_worker(function, config, code, qualifier)


def _release(process: Any) -> None:
    release_worker(process)
    # A process that has died is released as None, with nothing to say whose it was.
    for line in [_freed[process.func_name]] if process else list(_freed.values()):
        with line:
            line.notify()


if __name__ == "__main__":
    lambda_svc.acquire_worker, lambda_svc.release_worker = _acquire, _release
    renewed_tokens.install()
    app.main()

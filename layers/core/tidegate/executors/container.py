"""What a container runs once it has the bundles: one try."""

import json
import logging
import os
import signal
import sys

from tidegate.aws.bucket import S3Blobs
from tidegate.aws.clients import client
from tidegate.aws.containers import ORDER_VARIABLE, TOKEN_VARIABLE
from tidegate.aws.task_tokens import TaskToken
from tidegate.executors.supervision import Supervisor, log
from tidegate.scheduling.platform_faults import CONTAINER_TAKEN_AWAY

_HEARTBEAT_SECONDS = 30


def _run() -> None:
    token = TaskToken(client("stepfunctions"), os.environ.pop(TOKEN_VARIABLE))
    try:
        order = json.loads(S3Blobs(os.environ["TIDEGATE_BUCKET"]).get(os.environ[ORDER_VARIABLE]))
        supervisor = Supervisor(environment=os.environ, heartbeat_seconds=_HEARTBEAT_SECONDS)
        log.info("%s", {"order": order, "ending": supervisor.run(order, token)})
    except SystemExit:
        # A stop of our own comes after the token has lapsed, so this one is Fargate's.
        token.report_lost("The container was told to stop.", CONTAINER_TAKEN_AWAY)
        raise
    except BaseException as error:
        token.report_lost(f"The container ended early: {error}")
        raise


if __name__ == "__main__":
    logging.basicConfig()
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("it was told to stop."))
    _run()

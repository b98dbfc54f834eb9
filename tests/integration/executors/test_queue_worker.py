"""A queue worker's calls, in order, for each thing that can happen to a message."""

import json
import sys
import threading
from types import SimpleNamespace

from botocore.exceptions import EndpointConnectionError

from tidegate.executors.queue import QueueWorker
from tidegate.executors.supervision import Supervisor

ORDER = {"dag_id": "d", "run_id": "r", "task_id": "t", "try_number": 1}
BODY = json.dumps({"order": ORDER, "token": "x"})
SUCCEEDS = """os.write(int(sys.argv[1]), b'{"state": "success"}')"""


class MovedOn(Exception):
    pass


class Aws:
    """SQS with one message, and Step Functions, which awaits it for some heartbeats."""

    exceptions = SimpleNamespace(
        TaskTimedOut=MovedOn, TaskDoesNotExist=MovedOn, InvalidToken=MovedOn
    )

    def __init__(self, body=BODY, deliveries=1, awaited_beats=10**6, reachable=True):
        self.message = {"MessageId": "m", "ReceiptHandle": "h", "Body": body}
        self.message["Attributes"] = {"ApproximateReceiveCount": str(deliveries)}
        self.awaited_beats, self.reachable = awaited_beats, reachable
        self.calls, self.hidden, self.draining = [], 0, threading.Event()

    def serve(self, code):
        command = [sys.executable, "-S", "-c", f"import os, sys; input(); {code}"]
        supervisor = Supervisor(environment={}, heartbeat_seconds=0.02, command=command)
        QueueWorker(self, self, "url", supervisor).serve(1, self.draining)
        return self.calls

    def receive_message(self, **_):
        self.draining.set()
        return {"Messages": [self.message]}

    def change_message_visibility(self, **_):
        self.hidden += 1

    def delete_message(self, **_):
        self.calls.append("deleted")

    def send_task_heartbeat(self, **_):
        self.awaited_beats -= 1
        if self.awaited_beats < 0:
            raise MovedOn

    def send_task_success(self, output, **_):
        if not self.reachable:
            raise EndpointConnectionError(endpoint_url="states")
        self.calls.append(json.loads(output))

    def send_task_failure(self, error, cause, **_):
        self.calls.append(f"{error}: {cause}")


def test_a_message_is_deleted_after_its_outcome_is_reported():
    assert Aws().serve(SUCCEEDS) == [{"state": "success"}, "deleted"]


def test_a_message_whose_outcome_cannot_be_reported_stays():
    assert Aws(reachable=False).serve(SUCCEEDS) == []


def test_a_message_that_is_delivered_again_is_reported_lost_and_not_run():
    lost, deleted = Aws(deliveries=2).serve(SUCCEEDS)
    assert lost.startswith("WorkerLost: The queue worker that took it stopped")
    assert deleted == "deleted"


def test_a_process_that_ends_without_an_outcome_is_reported_lost():
    assert Aws().serve("os._exit(3)") == [
        "WorkerLost: The task's process ended with status 3 and no outcome.",
        "deleted",
    ]


def test_a_try_that_was_cancelled_in_the_queue_never_starts(tmp_path):
    assert Aws(awaited_beats=0).serve(f"open({str(tmp_path / 'ran')!r}, 'w')") == ["deleted"]
    assert not (tmp_path / "ran").exists()


def test_a_running_try_is_kept_hidden_until_it_is_cancelled():
    aws = Aws(awaited_beats=3)
    assert aws.serve(f"sys.stdin.read(); {SUCCEEDS}") == ["deleted"]
    assert aws.hidden == 3


def test_a_message_that_is_no_order_is_dropped():
    assert Aws(body="hello").serve(SUCCEEDS) == ["deleted"]

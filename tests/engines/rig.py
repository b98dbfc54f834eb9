"""The real handlers and adapters around a Step Functions engine, with moto for their storage.

The engine invokes functions over HTTP. They run one at a time, on the test's own thread, while the
test waits: moto's transactions are not thread-safe, and a worker needs the main thread's signals.
"""

import json
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import boto3

from tests.support.world import release
from tidegate.control.jobs.registration import register
from tidegate.control.runs import runs
from tidegate.model.runs import TaskInstance
from tidegate_functions import runner, scheduler, worker
from tidegate_functions.environment import services

WAIT_SECONDS = 30
CONTEXT = SimpleNamespace(get_remaining_time_in_millis=lambda: 60_000)


class Throttled(Exception):
    """Raised by a script, to have Lambda refuse the invocation."""


class _Invocation(BaseHTTPRequestHandler):
    def do_POST(self):
        function = unquote(self.path.split("/")[3]).rpartition(":")[2]
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            self._reply(200, self.server.invoke(function, event), {})
        except Throttled:
            headers = {"X-Amzn-ErrorType": "TooManyRequestsException"}
            self._reply(429, {"message": "Rate Exceeded."}, headers)
        except Exception as error:
            body = {"errorType": type(error).__name__, "errorMessage": str(error)}
            self._reply(200, body, {"X-Amz-Function-Error": "Unhandled"})

    def _reply(self, status, body, headers):
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.send_header("X-Amzn-RequestId", "request")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class LambdaServer(HTTPServer):
    request_queue_size = 64
    timeout = 0.15

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Invocation)
        self.url = f"http://127.0.0.1:{self.server_port}"


class Rig:
    """`script` maps a task id to a function from its order to its worker's reply.

    A task that is not in it goes to the real worker.
    """

    def __init__(self, server, table, machine_arn):
        self._server, self._table, self._machine_arn = server, table, machine_arn
        self._streamed = set()
        self.services = services()
        self.states = boto3.client("stepfunctions")
        self.script = {}
        self.orders = []
        server.invoke = self._invoke

    def _invoke(self, function, event):
        if function == "runner":
            return runner.handler(event, CONTEXT)
        assert function == "worker-default"
        self.orders.append(event)
        if scripted := self.script.get(event["task_id"]):
            return scripted(event)
        return worker.handler(event, CONTEXT)

    def _stream(self):
        """Each version of a streamed job, once."""
        items = boto3.client("dynamodb").scan(TableName=self._table)["Items"]
        jobs = {(i["pk"]["S"], i["version"]["N"]): i for i in items if "streamed" in i}
        records = [{"dynamodb": {"NewImage": jobs[key]}} for key in jobs.keys() - self._streamed]
        self._streamed |= jobs.keys()
        if records:
            scheduler.handler({"Records": records}, CONTEXT)

    def until(self, look):
        deadline = time.monotonic() + WAIT_SECONDS
        while not (found := look()):
            assert time.monotonic() < deadline, [self.history(e)[-6:] for e in self.executions()]
            self._stream()
            self._server.handle_request()
        return found

    def deploy(self, *dags):
        register(self.services, release(*dags))

    def trigger(self, dag_id, **request):
        return runs.trigger(self.services, dag_id, runs.RunRequest(**request))

    def finish(self, run):
        """The run, once it and all executions have ended."""
        self.until(lambda: self.services.store.get(run.key).ended)
        self.until(lambda: "RUNNING" not in self.statuses())
        return self.services.store.get(run.key)

    def instance(self, run, task_id):
        return self.services.store.get(TaskInstance.at(run.dag_id, run.run_id, task_id, -1))

    def executions(self):
        return self.states.list_executions(stateMachineArn=self._machine_arn)["executions"]

    def statuses(self):
        return sorted(execution["status"] for execution in self.executions())

    def history(self, execution):
        arn = execution["executionArn"]
        return self.states.get_execution_history(executionArn=arn, maxResults=1000)["events"]

    def path(self, name):
        """The states that an execution entered, besides the two of every step."""
        events = self.history({"executionArn": self.services.executions.arn(name)})
        entered = [e["stateEnteredEventDetails"] for e in events if "StateEntered" in e["type"]]
        return [state["name"] for state in entered if state["name"] not in ("Advance", "Choose")]

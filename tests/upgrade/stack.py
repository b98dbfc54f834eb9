"""A stack in memory that can be written to a folder, and read from one.

All that the recording and its test know of Tidegate's insides is here. A folder holds:

- `items.jsonl`: the table, as the DynamoDB adapter writes it.
- `objects.jsonl`: the bucket.
- `in_flight.json`: the time, what the stream has yet to bring, the wake-ups, and the executions.
"""

import json
import pkgutil
from base64 import b64decode, b64encode
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from importlib import import_module
from itertools import count
from pathlib import Path
from urllib.parse import quote

import tidegate.model
from tidegate.aws.items import item_model
from tidegate.loading import load_project
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.model.record import Record
from tidegate.ports import Put
from tidegate.runtime import Worker
from tidegate.settings import Settings
from tidegate.testing.stack import register  # Its own module differs from release to release.
from tidegate_functions.api.app import respond

HERE = Path(__file__).parent
RECORDINGS = HERE / "recordings"
Item = item_model("table")


class Stack(MemoryStack):
    """Its worker takes the DAGs' code from the bucket, as a deployed one does."""

    def __init__(self, now):
        super().__init__(VirtualClock(now), lambda order: self._worker.handle(order))
        self._worker = Worker(self.store, self.services.blobs, self.clock)

    def deploy(self):
        register(self.services, _release())

    def call(self, method, path, body=None, **query):
        event = {
            "httpMethod": method,
            "path": f"/api/v2{quote(path)}",
            "queryStringParameters": {name: str(value) for name, value in query.items()},
            "multiValueQueryStringParameters": {name: [str(each)] for name, each in query.items()},
            "requestContext": {"stage": "live"},
            "body": body and json.dumps(body),
        }
        reply = respond(self.services, event)
        assert reply["statusCode"] == 200, reply["body"]
        return json.loads(reply["body"])

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, **body):
        reply = self.call("POST", path, body)
        self.settle()
        return reply

    def emit(self, asset, n, **body):
        return self.post("/assets/events", asset_name=asset, extra={"n": n}, **body)

    def write(self, folder):
        blobs = self.services.blobs
        items = [_item(record) for _, record in sorted(self.store.records.items())]
        objects = [_object(key, blobs.get(key)) for key in blobs.keys("")]
        folder.mkdir(parents=True)
        for name, lines in (("items", items), ("objects", objects)):
            text = "".join(json.dumps(line, sort_keys=True) + "\n" for line in lines)
            (folder / f"{name}.jsonl").write_text(text)
        (folder / "in_flight.json").write_text(json.dumps(self._in_flight(), indent=1) + "\n")

    def _in_flight(self):
        wake_ups, executions = [], []
        for moment, _, action in sorted(self.agenda._entries):
            step, at = action.func.__name__, moment.isoformat()
            if step == "_wake_up":
                wake_ups.append({"at": at, "payload": action.args[0]})
            elif step != "fail":
                name, state = action.args
                step = {"_advance": "Advance", "_work": "Work"}[step]
                executions.append({"name": name, "next": step, "at": at, "state": state})
            elif (token := action.args[0]) in self.machine._awaiting:
                name, state = self.machine._awaiting[token]
                executions.append({"name": name, "token": token, "at": at, "state": state})
        statuses = self.machine.statuses
        return {
            "now": self.clock.now().isoformat(),
            "stream": [_item(job) for job in self.store.stream],
            "wake_ups": wake_ups,
            "executions": executions,
            "ended": {name: status for name, status in statuses.items() if status != "running"},
        }

    @classmethod
    def read(cls, folder):
        """Nothing has happened in it since it was written."""
        in_flight = json.loads((folder / "in_flight.json").read_text())
        stack = cls(datetime.fromisoformat(in_flight["now"]))
        # So that no id and no token is given out a second time.
        stack.services.random.seed("upgraded")
        stack.machine._tokens = count(1_000_000)
        for stored in _lines(folder / "items.jsonl"):
            record = _record(stored)
            stack.store.apply(Put(replace(record, version=record.version - 1)))
        stack.store.stream.clear()
        stack.store.stream.extend(map(_record, in_flight["stream"]))
        for stored in _lines(folder / "objects.jsonl"):
            content = stored["text"].encode() if "text" in stored else b64decode(stored["base64"])
            stack.services.blobs.put(stored["key"], content)
        for number, wake_up in enumerate(in_flight["wake_ups"]):
            at = datetime.fromisoformat(wake_up["at"])
            stack.wake_ups.arrange(f"recorded-{number}", at, wake_up["payload"])
        stack.machine.statuses.update(in_flight["ended"])
        for execution in in_flight["executions"]:
            stack._take_up(execution)
        return stack

    def _take_up(self, execution):
        machine, name, state = self.machine, execution["name"], execution["state"]
        machine.statuses[name], machine.steps[name] = "running", 0
        if token := execution.get("token"):
            machine._awaiting[token] = (name, state)
            action = partial(machine.fail, token, "States.Timeout", "")
        else:
            step = {"Advance": machine._advance, "Work": machine._work}[execution["next"]]
            action = partial(step, name, state)
        self.agenda.add(action, datetime.fromisoformat(execution["at"]))


@cache
def _release():
    loaded = load_project(HERE, Settings())
    assert loaded.release, loaded.errors
    return loaded.release


def _lines(path):
    return map(json.loads, path.read_text().splitlines())


def _object(key, content):
    if key.endswith(".zip"):
        return {"key": key, "base64": b64encode(content).decode()}
    return {"key": key, "text": content.decode()}


def _item(record):
    return Item.succeeding(replace(record, version=record.version - 1)).to_simple_dict()


def _record(stored):
    item = Item()
    item.from_simple_dict(stored)
    record = item.record(_KINDS[stored["kind"]])
    # The store in memory files a record under today's keys, where DynamoDB keeps the old ones.
    keys = {name: value for name, value in stored.items() if name.endswith(("pk", "sk"))}
    assert keys.items() <= _item(record).items(), f"{keys} is no longer looked for where it lies."
    return record


for _module in pkgutil.walk_packages(tidegate.model.__path__, "tidegate.model."):
    import_module(_module.name)
_KINDS = {kind.KIND: kind for kind in Record.__subclasses__()}

"""Gives a function that runs in a virtualenv Airflow's names, and the task's secrets."""

import json
import socket
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from tidegate.airflow_compat.importer import airflow_names
from tidegate.errors import Refused
from tidegate.model import codec
from tidegate.sdk.home.folders import Home
from tidegate.sdk.secrets.lookup import Kind, Stored, reading_from, tell_of_secrets

# It is never left: the process ends inside.
_for_life = ExitStack()


class _Host:
    """The task's own process, which may read the secrets and which masks them in the log."""

    def __init__(self, descriptor: int) -> None:
        self._line = socket.socket(fileno=descriptor).makefile("rw", encoding="utf-8")
        self._one_at_a_time = threading.Lock()

    def ask(self, *question: str | None) -> Any:
        with self._one_at_a_time:
            print(json.dumps(question), file=self._line, flush=True)
            answer, error = json.loads(self._line.readline())
        if error:
            raise Refused(error)
        return answer

    def find(self, kind: Kind, key: str) -> Stored | None:
        text = self.ask("look_up", kind, key)
        return None if text is None else Stored(text)

    def keep(self, kind: Kind, key: str, value: Stored) -> None:
        self.ask("store", kind, key, value.text)

    def forget(self, kind: Kind, key: str) -> bool:
        return bool(self.ask("store", kind, key, None))

    def keys(self, kind: Kind) -> list[str]:
        return list(self.ask("keys", kind))


def visit(descriptor: int, root: str | None, home: str | None) -> None:
    host = _Host(descriptor)
    tell_of_secrets(lambda text: host.ask("mask", text))
    _for_life.enter_context(reading_from(host))
    _for_life.enter_context(airflow_names())
    if root and home:
        _for_life.enter_context(replace(codec.decode(Home, home), root=Path(root)).entered())

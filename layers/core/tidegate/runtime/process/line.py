"""Calls from forked processes to their worker.

Each call has a connection of its own, which is sent down one shared socket. So a task's threads
and forks may all call at once, and a time-out in the middle of a call spoils no other.

Tasks patch `socket`, `select` and `json`, as PySocks and gevent do, so their parts are bound here.
"""

import _socket
import socket
from contextlib import closing, suppress
from dataclasses import dataclass
from json import dumps, loads
from select import POLLIN, poll
from typing import Any

# A caller that has stopped in mid-call must not keep the worker from its watch.
_PATIENCE_SECONDS = 10
_CHUNK_BYTES = 256 * 1024


class HungUp(Exception):
    """The other end has gone."""


def readable(*descriptors: int, seconds: float | None = None) -> list[int]:
    watch = poll()
    for descriptor in descriptors:
        watch.register(descriptor, POLLIN)
    return [ready for ready, _ in watch.poll(None if seconds is None else max(seconds, 0) * 1000)]


def _send(connection: _socket.socket, value: object, body: bytes) -> None:
    connection.sendall(dumps([value, len(body)]).encode() + b"\n" + body)
    connection.shutdown(socket.SHUT_WR)


def _receive(connection: _socket.socket) -> tuple[Any, bytes]:
    message = b"".join(iter(lambda: connection.recv(_CHUNK_BYTES), b""))
    head, whole, body = message.partition(b"\n")
    value, size = loads(head) if whole else (None, -1)
    if size != len(body):
        raise HungUp
    return value, body


class Line:
    """The callers' end."""

    def __init__(self, shared: socket.socket) -> None:
        self._shared = shared

    def fileno(self) -> int:
        """The worker writes nothing here, so it is readable only once the worker has gone."""
        return self._shared.fileno()

    def ask(self, name: str, body: bytes = b"", /, **arguments: object) -> tuple[Any, bytes]:
        own, theirs = _socket.socketpair()
        # macOS may discard a socket that is closed while it travels, so both are kept to the end.
        with closing(own), closing(theirs):
            own.settimeout(None)
            try:
                socket.send_fds(self._shared, [b"."], [theirs.fileno()])
                _send(own, [name, arguments], body)
            except ConnectionError:
                raise HungUp from None
            if own.fileno() not in readable(own.fileno(), self.fileno()):
                raise HungUp
            return _receive(own)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]
    body: bytes
    _connection: socket.socket

    def answer(self, value: object = None, body: bytes = b"") -> bool:
        """Whether the caller was still there."""
        with self._connection, suppress(OSError):
            _send(self._connection, value, body)
            return True
        return False


def take_call(shared: socket.socket, seconds: float) -> Call | None:
    """The worker's end. It raises `HungUp` once no caller is left."""
    if not readable(shared.fileno(), seconds=seconds):
        return None
    mark, descriptors, *_ = socket.recv_fds(shared, 1, 1)
    if not mark:
        raise HungUp
    if not descriptors:
        return None
    connection = socket.socket(fileno=descriptors[0])
    connection.settimeout(_PATIENCE_SECONDS)
    try:
        (name, arguments), body = _receive(connection)
    except (OSError, HungUp):
        connection.close()
        return None
    return Call(name, arguments, body, connection)

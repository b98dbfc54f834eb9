"""The ports as a try has them: each call goes to its worker, which has the real ones."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from tidegate import errors
from tidegate.model import codec
from tidegate.model.record import Index, Key, R, Record
from tidegate.ports import Blobs, Clock, Reader
from tidegate.runtime.process.line import Call, Line
from tidegate.sdk.secrets.lookup import Kind, Stored, Vault

_KEYS_PER_PAGE = 1_000


def described(error: BaseException) -> list[str]:
    """An error as it crosses from one process to another."""
    if getattr(errors, type(error).__name__, None) is type(error):
        return [type(error).__name__, str(error)]
    return [errors.Refused.__name__, f"{type(error).__name__}: {error}"]


def revived(description: list[str]) -> Exception:
    error: Exception = getattr(errors, description[0])(description[1])
    return error


def _name(kind: type[Record]) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _address(key: Key[Record]) -> list[str]:
    return [_name(key.kind), key.partition, key.sort]


def _key(address: list[str]) -> Key[Record]:
    return Key(pkgutil.resolve_name(address[0]), address[1], address[2])


def _text(record: Record | None) -> str | None:
    return codec.encode(record).decode() if record else None


class _Remote:
    def __init__(self, line: Line) -> None:
        self._line = line

    def _ask(self, port: str, body: bytes = b"", /, **arguments: object) -> Any:
        reply, content = self._line.ask(port, body, **arguments)
        if "error" in reply:
            raise revived(reply["error"])
        return reply.get("value", content)

    def _paged(self, port: str, page: int, /, **arguments: object) -> Iterator[str]:
        cursor, entries = self._ask(port, page=page, **arguments)
        yield from entries
        while len(entries) == page:
            cursor, entries = self._ask("more", cursor=cursor, page=page)
            yield from entries


class RemoteReader(_Remote):
    def get(self, key: Key[R]) -> R | None:
        text = self._ask("get", address=_address(key))
        return codec.decode(key.kind, text) if text else None

    def get_many(self, keys: Iterable[Key[R]]) -> dict[Key[R], R]:
        wanted = list(keys)
        found = zip(wanted, self._ask("get_many", addresses=[*map(_address, wanted)]), strict=True)
        return {key: codec.decode(key.kind, text) for key, text in found if text}

    def query(
        self, prefix: Key[R], *, after: str | None = None, descending: bool = False, page: int = 100
    ) -> Iterator[R]:
        texts = self._paged(
            "query", page, prefix=_address(prefix), after=after, descending=descending
        )
        return (codec.decode(prefix.kind, text) for text in texts)

    def listed(
        self,
        kind: type[R],
        index: Index,
        partition: str,
        *,
        low: str | None = None,
        high: str | None = None,
        descending: bool = False,
        page: int = 100,
    ) -> Iterator[R]:
        where = {"kind": _name(kind), "index": index, "partition": partition}
        texts = self._paged("listed", page, **where, low=low, high=high, descending=descending)
        return (codec.decode(kind, text) for text in texts)


class RemoteBlobs(_Remote):
    def get(self, key: str) -> bytes:
        return bytes(self._ask("read", key=key))

    def put(self, key: str, content: bytes) -> None:
        self._ask("write", content, key=key)

    def keys(self, prefix: str) -> Iterator[str]:
        return self._paged("keys", _KEYS_PER_PAGE, prefix=prefix)

    def delete_folder(self, prefix: str) -> None:
        self._ask("delete_folder", prefix=prefix)


class RemoteVault(_Remote):
    def find(self, kind: Kind, key: str) -> Stored | None:
        found = self._ask("find", kind=kind, key=key)
        return Stored(*found) if found else None

    def keep(self, kind: Kind, key: str, value: Stored) -> None:
        self._ask("keep", kind=kind, key=key, value=value)

    def forget(self, kind: Kind, key: str) -> bool:
        return bool(self._ask("forget", kind=kind, key=key))

    def keys(self, kind: Kind) -> list[str]:
        return list(self._ask("kept", kind=kind))


class RemoteClock(_Remote):
    """For a clock that is not the system's, of which a fork would have only a stopped copy."""

    def now(self) -> datetime:
        return datetime.fromisoformat(self._ask("now"))

    def sleep(self, seconds: float) -> None:
        self._ask("sleep", seconds=seconds)


class Ports:
    """The worker's side, for one order."""

    def __init__(self, store: Reader, blobs: Blobs, clock: Clock, vault: Vault | None) -> None:
        self._store = store
        self._cursors: list[Iterator[str | None]] = []
        self._served: dict[str, Callable[..., object]] = {
            "get": lambda address: _text(store.get(_key(address))),
            "get_many": self._get_many,
            "query": self._query,
            "listed": self._listed,
            "more": self._page,
            "read": lambda key: blobs.get(key),
            "write": lambda key, content: blobs.put(key, content),
            "keys": lambda prefix, page: self._first_page(blobs.keys(prefix), page),
            "delete_folder": lambda prefix: blobs.delete_folder(prefix),
            "now": lambda: clock.now().isoformat(),
            "sleep": lambda seconds: clock.sleep(seconds),
        }
        if vault:
            self._served |= {
                "find": vault.find,
                "keep": lambda kind, key, value: vault.keep(kind, key, Stored(*value)),
                "forget": vault.forget,
                "kept": vault.keys,
            }

    def serve(self, call: Call) -> None:
        given = call.arguments | ({"content": call.body} if call.name == "write" else {})
        try:
            value = self._served[call.name](**given)
        except Exception as error:  # It is raised where the call was made.
            call.answer({"error": described(error)})
            return
        if isinstance(value, bytes):
            call.answer({}, value)
        else:
            call.answer({"value": value})

    def _get_many(self, addresses: list[list[str]]) -> list[str | None]:
        keys = [*map(_key, addresses)]
        return [*map(_text, map(self._store.get_many(keys).get, keys))]

    def _query(self, prefix: list[str], **how: Any) -> object:
        return self._first_page(map(_text, self._store.query(_key(prefix), **how)), how["page"])

    def _listed(self, kind: str, index: str, **how: Any) -> object:
        records = self._store.listed(pkgutil.resolve_name(kind), Index(index), **how)
        return self._first_page(map(_text, records), how["page"])

    def _first_page(self, entries: Iterator[str | None], page: int) -> object:
        self._cursors.append(entries)
        return self._page(len(self._cursors) - 1, page)

    def _page(self, cursor: int, page: int) -> object:
        return [cursor, list(islice(self._cursors[cursor], page))]

"""Where variables and connections are looked up, and what must not be shown."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple, Protocol
from urllib.parse import quote, quote_plus

from tidegate.errors import Refused
from tidegate.model.secret_names import Kind as Kind

_ENVIRONMENT_PREFIXES = {"variables": "AIRFLOW_VAR_", "connections": "AIRFLOW_CONN_"}
_SENSITIVE_NAME = re.compile(
    r"access_key|api_?key|auth_header|authorization|bearer|connection_string|dsn|keyfile_dict"
    r"|pass(phrase|wd|word)|private_key|prox(y|ies)|secret|service_(account|key)|token|webhook_url"
)
# As in Airflow. To hide anything shorter would garble the log, and so give it away.
_SHORTEST_SECRET = 5


class Stored(NamedTuple):
    text: str
    # It was kept encrypted, so it is masked whatever its name.
    secret: bool = False


class Vault(Protocol):
    def find(self, kind: Kind, key: str) -> Stored | None: ...

    def keep(self, kind: Kind, key: str, value: Stored) -> None: ...

    def forget(self, kind: Kind, key: str) -> bool:
        """Whether `keep` had written it."""

    def keys(self, kind: Kind) -> list[str]:
        """Those that `keep` has written."""


# Not context variables, so that the threads which a task starts see them too.
_vaults: list[tuple[Vault | None, dict[tuple[Kind, str], Stored | None]]] = [(None, {})]
# Kept for the life of the process, since a DAG file may keep a secret for all of its tasks.
_hidden: set[str] = set()
_listeners: list[Callable[[str], object]] = []


def tell_of_secrets(listener: Callable[[str], object]) -> None:
    """For a log that another process stores. It hears of each before the task can print it."""
    _listeners.append(listener)


@contextmanager
def reading_from(vault: Vault | None) -> Iterator[None]:
    """Each name is read once inside, so one task sees one value, and the next the newest."""
    _vaults.append((vault, {}))
    try:
        yield
    finally:
        _vaults.pop()


def environment_name(kind: Kind, key: str) -> str:
    return _ENVIRONMENT_PREFIXES[kind] + key.upper()


def named_in(environment: Mapping[str, str]) -> dict[str, str]:
    """The part of it that holds variables and connections."""
    prefixes = tuple(_ENVIRONMENT_PREFIXES.values())
    return {name: text for name, text in sorted(environment.items()) if name.startswith(prefixes)}


def look_up(kind: Kind, key: str) -> str | None:
    """The environment comes first, since asking it costs nothing."""
    if (text := os.environ.get(environment_name(kind, key))) is not None:
        return text
    vault, read = _vaults[-1]
    if vault and (kind, key) not in read:
        read[kind, key] = vault.find(kind, key)
    stored = read.get((kind, key))
    if stored and stored.secret:
        mask_secret(stored.text)
    return stored.text if stored else None


def store(kind: Kind, key: str, text: str | None) -> bool:
    """None deletes it. Returns whether anything has changed."""
    vault, read = _vaults[-1]
    if vault is None:
        raise Refused(f"There is nowhere to keep {key!r}: only a task can change a variable.")
    read.pop((kind, key), None)
    if text is None:
        return vault.forget(kind, key)
    # Parameter Store may give the old value for a moment after a write.
    value = Stored(text, secret=looks_secret(key, text))
    vault.keep(kind, key, value)
    read[kind, key] = value
    return True


def stored_keys(kind: Kind) -> list[str]:
    vault, _ = _vaults[-1]
    return vault.keys(kind) if vault else []


def looks_secret(name: str, text: str) -> bool:
    """Whether the name, or a key in the JSON that the text holds, is that of a secret."""
    keys: list[str] = []
    with suppress(ValueError):
        json.loads(text, object_hook=keys.extend)
    return any(map(is_sensitive, (name, *keys)))


def is_sensitive(name: str | None) -> bool:
    return bool(name and _SENSITIVE_NAME.search(re.sub(r"\W", "_", name.lower())))


def mask_secret(secret: object, name: str | None = None) -> None:
    """Hide a value in logs. With a name, only if that name or a key inside it is sensitive."""
    sensitive = name is None or is_sensitive(name)
    if isinstance(secret, Mapping):
        for key, value in secret.items():
            mask_secret(value, None if sensitive and name else str(key))
    elif isinstance(secret, list | tuple | set):
        for value in secret:
            mask_secret(value, name)
    elif isinstance(secret, str):
        if sensitive:
            _hide(secret)
        if secret.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                mask_secret(json.loads(secret), name)
    elif sensitive and type(secret) is int:
        _hide(str(secret))


def _hide(text: str) -> None:
    # A log is stored in whole lines, and a value is often shown escaped.
    raw = text.encode(errors="replace")
    escaped = (repr(text)[1:-1], json.dumps(text)[1:-1], quote(raw, safe=""), quote_plus(raw))
    if len(text) >= _SHORTEST_SECRET:
        forms = (form.strip() for form in (*text.splitlines(), *escaped))
        if new := {form for form in forms if len(form) >= _SHORTEST_SECRET} - _hidden:
            _hidden.update(new)
            for listener in _listeners:
                listener(text)


def masked(text: str) -> str:
    for secret in sorted(_hidden, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text

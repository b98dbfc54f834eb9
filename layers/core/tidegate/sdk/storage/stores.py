"""From a protocol and a connection to an fsspec file system."""

from importlib import import_module
from inspect import signature
from typing import Any, NamedTuple

from tidegate.errors import Invalid, Refused
from tidegate.sdk import providers

_NEEDS_EXTRA = {"s3": "[s3fs]", "s3a": "[s3fs]", "s3n": "[s3fs]"}
# Their providers read connections. fsspec's own file systems would silently leave that out.
_OF_PROVIDERS = {*_NEEDS_EXTRA, "gs", "gcs", "abfs", "abfss", "adl"}


class ObjectStore(NamedTuple):
    protocol: str
    conn_id: str | None
    fs: Any


_attached: dict[tuple[str, str | None], ObjectStore] = {}


def attach(
    protocol: str | None = None,
    conn_id: str | None = None,
    alias: str | None = None,
    fs: Any = None,
    **options: Any,
) -> ObjectStore:
    """With `fs`, paths of this protocol and connection use that file system from now on."""
    if not (protocol := protocol or alias):
        raise Invalid("attach needs a protocol.")
    if fs is not None:
        _attached[protocol, conn_id] = ObjectStore(protocol, conn_id, fs)
    return ObjectStore(protocol, conn_id, get_fs(protocol, conn_id, options.get("storage_options")))


def get_fs(
    scheme: str, conn_id: str | None = None, storage_options: dict[str, Any] | None = None
) -> Any:
    if store := _attached.get((scheme, conn_id)):
        return store.fs
    options = storage_options or {}
    advice = providers.add(scheme, _NEEDS_EXTRA.get(scheme, ""))
    try:
        if module := _provider_module(scheme):
            takes_options = len(signature(module.get_fs).parameters) > 1
            return module.get_fs(conn_id, options) if takes_options else module.get_fs(conn_id)
        if scheme not in _OF_PROVIDERS:
            return import_module("fsspec").filesystem(scheme, **options)
    except ImportError as error:
        raise Refused(f"The file system for {scheme}:// cannot be imported. {advice}") from error
    raise Refused(f"No file system for {scheme}:// is installed. {advice}")


def has_fs(scheme: str) -> bool:
    return scheme in ("file", "local") or _provider_module(scheme) is not None


def _provider_module(scheme: str) -> Any:
    if scheme in ("file", "local"):
        return None
    modules = (import_module(name) for _, name in providers.offers("filesystems"))
    return next((module for module in modules if scheme in module.schemes), None)

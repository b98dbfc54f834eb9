"""The address and credentials of another system, read by name."""

from __future__ import annotations

import json
from dataclasses import InitVar, asdict, dataclass, field, fields
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from tidegate.errors import Invalid, NotFound, Refused
from tidegate.sdk import providers
from tidegate.sdk.exceptions import AirflowNotFoundException
from tidegate.sdk.home.folders import current_home
from tidegate.sdk.logs import Logs
from tidegate.sdk.secrets.lookup import environment_name, look_up, mask_secret
from tidegate.sdk.secrets.variables import is_importing

# In a URI, this holds an extra that is more than a flat dict of text.
_WHOLE_EXTRA = "__extra__"


class ConnectionNotFound(NotFound, AirflowNotFoundException):
    """Providers catch Airflow's exception, to fall back on the role that they run with."""


@dataclass
class Connection:
    conn_id: str | None = None
    conn_type: str | None = None
    description: str | None = None
    host: str | None = None
    schema: str | None = None
    login: str | None = None
    password: str | None = field(default=None, repr=False)
    port: int | None = None
    # JSON text. A dict is turned into that.
    extra: Any = field(default=None, repr=False)
    uri: InitVar[str | None] = None

    def __post_init__(self, uri: str | None) -> None:
        if uri is not None:
            vars(self).update(_uri_parts(uri))
        if isinstance(self.extra, dict):
            self.extra = json.dumps(self.extra)
        mask_secret(self.password)
        mask_secret(self.extra, "extra")

    @classmethod
    def get(cls, conn_id: str) -> Connection:
        text = _fixed_with_code(conn_id) if is_importing() else look_up("connections", conn_id)
        if text is None:
            raise ConnectionNotFound(
                f"There is no connection {conn_id!r}. Store it with `tidegate connections`, "
                f"or set {environment_name('connections', conn_id)}."
            )
        return cls.parse(text, conn_id)

    get_connection_from_secrets = get

    @classmethod
    async def async_get(cls, conn_id: str) -> Connection:
        return cls.get(conn_id)

    @classmethod
    def parse(cls, text: str, conn_id: str) -> Connection:
        """Either of the two stored forms."""
        text = text.strip()
        try:
            return (cls.from_json if text.startswith("{") else cls.from_uri)(text, conn_id)
        except ValueError:
            # The cause is left out, because it may quote the password.
            raise Invalid(
                f"The connection {conn_id!r} is neither a JSON object nor a URI, with a number as "
                "its port. In a URI, percent-encode the login and the password."
            ) from None

    @classmethod
    def from_uri(cls, uri: str, conn_id: str) -> Connection:
        return cls(conn_id=conn_id, uri=uri)

    @classmethod
    def from_json(cls, value: str, conn_id: str | None = None) -> Connection:
        given = json.loads(value) | {"conn_id": conn_id}
        known = [each.name for each in fields(cls)]
        if unknown := sorted(given.keys() - known):
            raise Invalid(
                f"The connection {conn_id!r} has the key {unknown[0]!r}. "
                f"It may have {', '.join(known[1:])}."
            )
        given["port"] = int(given["port"]) if given.get("port") else None
        given["conn_type"] = _type_name(given.get("conn_type") or "")
        return cls(**given)

    @property
    def extra_dejson(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.extra or "{}"))
        except (TypeError, ValueError):
            raise Invalid(f"The extra of connection {self.conn_id!r} is no JSON object.") from None

    def get_password(self) -> str | None:
        return self.password

    def set_password(self, value: str | None) -> None:
        mask_secret(value)
        self.password = value

    def get_extra(self) -> Any:
        return self.extra

    def set_extra(self, value: str | None) -> None:
        mask_secret(value, "extra")
        self.extra = value

    def get_extra_dejson(self) -> dict[str, Any]:
        return self.extra_dejson

    async def aextra_dejson(self) -> dict[str, Any]:
        return self.extra_dejson

    async def aget_uri(self) -> str:
        return self.get_uri()

    def get_uri(self) -> str:
        protocol, separator, host = (self.host or "").rpartition("://")
        user = quote(self.login or "", safe="")
        if self.password is not None:
            user += f":{quote(self.password, safe='')}"
        extra = self.extra_dejson
        flat = all(isinstance(value, str) for value in extra.values())
        query = urlencode(extra if flat else {_WHOLE_EXTRA: self.extra})
        return "".join(
            [
                f"{(self.conn_type or '').lower().replace('_', '-')}://{protocol}{separator}",
                f"{user}@" if user else "",
                quote(host, safe=""),
                f":{self.port}" if self.port else "",
                f"/{quote(self.schema or '', safe='')}" if self.schema or query else "",
                f"?{query}" if query else "",
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"extra": self.extra_dejson}

    def as_json(self) -> str:
        parts = self.to_dict().items()
        return json.dumps({name: value for name, value in parts if value and name != "conn_id"})

    def get_hook(self, *, hook_params: dict[str, Any] | None = None) -> Any:
        """That of the installed provider which knows this type of connection."""
        if not self.conn_type:
            raise Invalid(f"The connection {self.conn_id!r} needs a conn_type to choose its hook.")
        kind = providers.hook_class(self.conn_type)
        return kind(**{kind.conn_name_attr: self.conn_id}, **hook_params or {})


def _fixed_with_code(conn_id: str) -> str:
    home, name = current_home(), environment_name("connections", conn_id)
    if home and name in home.environment_variables:
        return home.environment_variables[name]
    raise Refused(
        f"The connection {conn_id!r} is read while the file is imported, when stored connections "
        "are out of reach. Read it in a task or a template. If it holds "
        f"no secret, set {name} in profiles.default.environment of tidegate.toml."
    )


def _type_name(scheme: str) -> str | None:
    return "postgres" if scheme == "postgresql" else scheme.replace("-", "_") or None


def _uri_parts(uri: str) -> dict[str, Any]:
    scheme, separator, rest = uri.partition("://")
    if not separator:
        raise ValueError("A URI starts with its type, as in postgres://")
    # The host may have a protocol of its own, as in `http://https://example.com`.
    protocol, separator, address = rest.partition("://")
    if not (separator and protocol.isalnum()):
        protocol, separator, address = "", "", rest
    parts = urlsplit(f"//{address}")
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    return {
        "conn_type": _type_name(scheme),
        "host": protocol + separator + unquote(parts.hostname or ""),
        "schema": unquote(parts.path.removeprefix("/")),
        "login": parts.username and unquote(parts.username),
        "password": parts.password and unquote(parts.password),
        "port": parts.port,
        "extra": query.get(_WHOLE_EXTRA, query or None),
    }


class BaseHook(Logs):
    """The base of providers' hooks, and of a team's own."""

    _logger_name: str | None = "airflow.task.hooks"

    def __init__(self, logger_name: str | None = None) -> None:
        super().__init__()
        self._logger_name = logger_name

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return Connection.get(conn_id)

    @classmethod
    async def aget_connection(cls, conn_id: str) -> Connection:
        return Connection.get(conn_id)

    @classmethod
    def get_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        return cls.get_connection(conn_id).get_hook(hook_params=hook_params)

    @classmethod
    async def aget_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        return cls.get_hook(conn_id, hook_params)

    @classmethod
    def get_connection_form_widgets(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def get_ui_field_behaviour(cls) -> dict[str, Any]:
        return {}

    def get_conn(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define get_conn(self).")

"""A sensor for an HTTP endpoint."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from tidegate.sdk.context import Context
from tidegate.sdk.definitions import refuse
from tidegate.sdk.exceptions import AirflowException
from tidegate.sdk.secrets.connections import Connection
from tidegate.sensors.base import BaseSensorOperator, PokeReturnValue, context_for

_REQUEST_SECONDS = 30
# In a connection's extra these are options, and all else is a header.
_OPTIONS = ("timeout", "verify", "allow_redirects")


@dataclass(frozen=True)
class Response:
    """What checks use of a `requests.Response`."""

    status_code: int
    headers: Mapping[str, str]
    content: bytes
    url: str

    @property
    def ok(self) -> bool:
        return self.status_code < 400

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.content)


class HttpSensor(BaseSensorOperator):
    """A status in the allow list means not yet. Any other error status fails the try."""

    template_fields: Sequence[str] = ("endpoint", "request_params", "headers")

    def __init__(
        self,
        *,
        endpoint: str,
        http_conn_id: str = "http_default",
        method: str = "GET",
        request_params: dict[str, Any] | str | None = None,
        headers: dict[str, Any] | None = None,
        response_check: Callable[..., Any] | None = None,
        response_error_codes_allowlist: Collection[str | int] | None = None,
        extra_options: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        for name in sorted((extra_options or {}).keys() - set(_OPTIONS)):
            message = f"extra_options takes {', '.join(_OPTIONS)}. For {name}, use @task.sensor."
            refuse(message, argument="extra_options")
        self.endpoint = endpoint
        self.http_conn_id = http_conn_id
        self.method = method.upper()
        self.request_params = request_params or {}
        self.headers = headers or {}
        self.response_check = response_check
        self.response_error_codes_allowlist = set(map(int, response_error_codes_allowlist or [404]))
        self.extra_options = extra_options or {}

    def poke(self, context: Context) -> bool | PokeReturnValue:
        response = self._request(Connection.get(self.http_conn_id))
        if not response.ok:
            if response.status_code in self.response_error_codes_allowlist:
                return False
            raise AirflowException(f"{self.endpoint} answered {response.status_code}.")
        if not self.response_check:
            return True
        answer = self.response_check(response, **context_for(self.response_check, context))
        return answer if isinstance(answer, PokeReturnValue) else bool(answer)

    def _request(self, connection: Connection) -> Response:
        import urllib3

        extra = connection.extra_dejson
        options = extra | self.extra_options
        headers = {name: value for name, value in extra.items() if name not in _OPTIONS}
        if connection.login:
            credentials = f"{connection.login}:{connection.password or ''}"
            headers["Authorization"] = urllib3.make_headers(basic_auth=credentials)["authorization"]
        given, url, body = self.request_params, _url(connection, self.endpoint), None
        data = given if isinstance(given, str) else urlencode(given, doseq=True)
        if data and self.method in ("GET", "HEAD"):
            url += ("&" if "?" in url else "?") + data
        elif data:
            body = data.encode()
            if not isinstance(given, str):
                headers["Content-Type"] = "application/x-www-form-urlencoded"
        verify = options.get("verify", True)
        with urllib3.PoolManager(
            cert_reqs="CERT_NONE" if verify is False else "CERT_REQUIRED",
            ca_certs=verify if isinstance(verify, str) else None,
        ) as pool:
            answer = pool.request(
                self.method,
                url,
                body=body,
                headers={name: str(value) for name, value in (headers | self.headers).items()},
                timeout=float(options.get("timeout") or _REQUEST_SECONDS),
                redirect=bool(options.get("allow_redirects", True)),
            )
        return Response(answer.status, answer.headers, answer.data, url)

    def _waiting_for(self) -> str:
        return f"{self.endpoint.partition('?')[0] or '/'} of {self.http_conn_id}"


def _url(connection: Connection, endpoint: str) -> str:
    base = connection.host or ""
    if "://" not in base:
        schemes = (connection.schema, connection.conn_type)
        base = f"{'https' if 'https' in schemes else 'http'}://{base}"
    if connection.port:
        base = f"{base.rstrip('/')}:{connection.port}"
    return f"{base.rstrip('/')}/{endpoint.lstrip('/')}" if endpoint else base

"""The server on loopback, through which a browser or an Airflow client reaches the API.

The server keeps other web sites out. What it serves is a `Site`, a function from request to
reply, so pages or a token check are functions wrapped around `forward_to`.
"""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from tidegate import limits
from tidegate.errors import Refused
from tidegate_cli.client.gateway import Expired, Gateway, Reply, Request, Unreachable

Site = Callable[[Request], Reply]

# The caller's own Authorization and cookies stay behind.
_REQUEST_HEADERS = {"accept", "content-type"}
_REPLY_HEADERS = {"allow", "content-disposition", "content-type", "location", "retry-after"}


def problem(status: int, detail: str) -> Reply:
    body = json.dumps({"detail": detail}).encode()
    return Reply(status, {"Content-Type": "application/json"}, body)


def forward_to(gateway: Gateway) -> Site:
    def forward(request: Request) -> Reply:
        path = request.target.partition("?")[0]
        if not path.startswith("/") or ".." in unquote(path).split("/"):
            return problem(400, "The path must start with '/' and hold no '..'.")
        headers = {k: v for k, v in request.headers.items() if k.lower() in _REQUEST_HEADERS}
        try:
            reply = gateway.send(Request(request.method, request.target, headers, request.body))
        except Unreachable as error:
            return problem(502, str(error))
        except Expired as error:
            return problem(403, str(error))
        headers = {k: v for k, v in reply.headers.items() if k.lower() in _REPLY_HEADERS}
        return Reply(reply.status, headers, reply.body)

    return forward


class LoopbackServer(ThreadingHTTPServer):
    """Takes its port when it is made, so that one in use shows before anything slow is done."""

    request_queue_size = 512
    site: Site

    def __init__(self, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise Refused(
                f"Port {port} cannot be used ({error.strerror}): choose another with --port, "
                "or any free one with --port 0."
            ) from None
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.hosts = {f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")}

    @contextmanager
    def serving(self, site: Site) -> Iterator[None]:
        self.site = site
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            self.shutdown()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A browser that leaves a page hangs up on its requests.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: LoopbackServer

    def _handle(self) -> None:
        if refusal := self._refusal():
            # The body has not been read, so the connection cannot be used again.
            self._send(
                Reply(refusal.status, {**refusal.headers, "Connection": "close"}, refusal.body)
            )
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._send(self.server.site(Request(self.command, self.path, dict(self.headers), body)))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _handle

    def _refusal(self) -> Reply | None:
        # A foreign Host is a name that another site has pointed at 127.0.0.1.
        if self.headers.get("Host", "").lower() not in self.server.hosts:
            return problem(403, f"This server answers only as {self.server.url}.")
        origin = self.headers.get("Origin")
        if origin is not None and origin not in {f"http://{host}" for host in self.server.hosts}:
            return problem(403, "Requests from other web sites are refused.")
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            return problem(411, "Send the body with a Content-Length.")
        if int(length) > limits.REQUEST_BYTES:
            return problem(413, f"A request may hold {limits.REQUEST_BYTES:,} bytes at most.")
        return None

    def _send(self, reply: Reply) -> None:
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    def log_message(self, format: str, *args: Any) -> None:
        """The API function logs each request."""

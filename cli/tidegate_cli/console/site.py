"""Serves the console's files, and hands every other request to the API."""

from pathlib import Path

from tidegate_cli.client.gateway import Reply, Request
from tidegate_cli.serving.proxy import Site

_STATIC = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows may call a script plain text.
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses to turn any string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "same-origin",
}


def with_console(api: Site) -> Site:
    # A request's path is only ever looked up here, and never joined to a folder.
    files = {
        f"/static/{file.relative_to(_STATIC).as_posix()}": file
        for file in _STATIC.rglob("*")
        if file.suffix in _TYPES
    }
    files["/"] = _STATIC / "index.html"

    def serve(request: Request) -> Reply:
        file = files.get(request.target.partition("?")[0])
        if file is None or request.method not in ("GET", "HEAD"):
            return api(request)
        return Reply(200, {**_HEADERS, "Content-Type": _TYPES[file.suffix]}, file.read_bytes())

    return serve

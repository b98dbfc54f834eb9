"""The console's files, and the headers under which every server hands them out."""

from pathlib import Path

_STATIC = Path(__file__).with_name("static")
PAGE = _STATIC / "index.html"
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
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses to turn any string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)


def static_files() -> dict[str, Path]:
    """By name. A request's path is only ever looked up here, and never joined to a folder."""
    return {
        file.relative_to(_STATIC).as_posix(): file
        for file in sorted(_STATIC.rglob("*"))
        if file.suffix in _TYPES and file != PAGE
    }


def headers_of(file: Path, *, may_call: str = "") -> dict[str, str]:
    """`may_call` is the one address on another site that the page may send a request to."""
    return {
        "Cache-Control": "no-cache",
        "Content-Security-Policy": "; ".join([*_POLICY, f"connect-src 'self' {may_call}".strip()]),
        "Content-Type": _TYPES[file.suffix],
        "Referrer-Policy": "same-origin",
    }

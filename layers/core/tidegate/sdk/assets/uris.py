"""The one spelling of an asset's URI, which is its identity."""

import re
from urllib.parse import parse_qsl, urlencode

from tidegate.errors import Invalid
from tidegate.sdk.buckets import short_name

_URI = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]*):(//(?P<host>[^/?#]*))?(?P<rest>.*)", re.I | re.S)
_PASSWORD = re.compile(r"://[^/@:]*:(?!\d+/)[^@]*@")
_SECRET_PARAMETER = re.compile(
    r"[?&;#](?:[\w.-]*[_.-])?"
    r"(password|passwd|pwd|secret|token|signature|sig|(api|access|account)[_-]?key)=[^&;]",
    re.I,
)


def refuse_credentials(uri: str) -> None:
    if _PASSWORD.search(uri) or _SECRET_PARAMETER.search(uri):
        # The URI stays out of the message, which ends up in logs.
        raise Invalid(
            "An asset's URI may not hold a password or token, since it is stored and shown. "
            "Remove the credentials."
        )


def normalize_uri(uri: str) -> str:
    refuse_credentials(uri)
    parts = _URI.fullmatch(uri)
    if not parts or parts["scheme"].lower().startswith("x-"):
        return uri
    scheme, host, rest = parts["scheme"].lower(), parts["host"], parts["rest"]
    if scheme == "airflow":
        raise Invalid(f"The scheme of {uri!r} is reserved. Choose another.")
    if scheme == "s3":
        if not host:
            raise Invalid(f"{uri!r} names no bucket. Write s3://bucket/key.")
        # In a key, ? and # are ordinary characters.
        return f"s3://{short_name(host)}{rest.rstrip('/') or '/'}"
    path, _, query = rest.partition("#")[0].partition("?")
    authority = "" if host is None else f"//{host}"
    query = urlencode(sorted(parse_qsl(query)))
    return f"{scheme}:{authority}{path.rstrip('/') or '/'}{'?' if query else ''}{query}"

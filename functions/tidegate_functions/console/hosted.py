"""The console as the stack serves it. Its files are no secret: only the API asks who is calling."""

import hashlib
import html
import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from tidegate_functions.console.files import PAGE, headers_of, static_files

# A file's address changes with the release, so a browser asks for it once.
_FOR_GOOD = {"Cache-Control": "public, max-age=31536000, immutable"}
_ALWAYS = {"Strict-Transport-Security": "max-age=31536000", "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True)
class Addresses:
    # Neither ends in a slash.
    console: str
    sign_in: str
    client_id: str


def replies(addresses: Addresses) -> dict[str, dict[str, Any]]:
    """What API Gateway is to answer, by path."""
    files = static_files()
    texts = {name: file.read_text(encoding="utf-8") for name, file in files.items()}
    folder = f"/static/{hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]}"
    root = urlsplit(addresses.console).path
    hosting = {
        "consoleUrl": f"{addresses.console}/",
        "signInUrl": addresses.sign_in,
        "clientId": addresses.client_id,
        "scripts": [f"{root}{folder}/{name}" for name in files if name.endswith(".js")],
    }
    page = (
        PAGE.read_text(encoding="utf-8")
        .replace('"/static/', f'"{root}{folder}/')
        .replace('content="null"', f'content="{html.escape(json.dumps(hosting))}"')
    )
    return {
        "/": reply(200, headers_of(PAGE, may_call=f"{addresses.sign_in}/oauth2/"), page),
        **{
            f"{folder}/{name}": reply(200, headers_of(file) | _FOR_GOOD, texts[name])
            for name, file in files.items()
        },
    }


def reply(status: int, headers: dict[str, str], body: str) -> dict[str, Any]:
    return {"statusCode": status, "headers": headers | _ALWAYS, "body": body}

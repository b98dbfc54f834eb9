"""Keeping credentials out of events, which every reader of the API and of EventBridge can see."""

import re

from tidegate.errors import Invalid

_SECRET_KEY = re.compile(
    r"(^|_)(password|passwd|passphrase|secret|(secret|private|api|secret_access)_?key"
    r"|(access|auth|api|refresh|session|bearer)_?token|authorization)$|^token$"
)
_PASSWORD_IN_URI = re.compile(r"://[^\s/@:]*:[^\s/@]+@")


def refuse_secrets(value: object, path: str = "extra") -> None:
    """The message names the place, and never repeats the value."""
    if isinstance(value, str) and _PASSWORD_IN_URI.search(value):
        raise Invalid(f"{path} holds a URI with a password. Name a connection instead.")
    if isinstance(value, list | tuple):
        for item in value:
            refuse_secrets(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s.-]+", "_", str(key)).lower()
            if isinstance(item, str) and item and _SECRET_KEY.search(words):
                raise Invalid(f"{path}[{key!r}] looks like a secret. Name a connection instead.")
            refuse_secrets(item, f"{path}[{key!r}]")

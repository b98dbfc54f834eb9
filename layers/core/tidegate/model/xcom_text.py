"""What the API must know of the JSON in which an XCom is stored."""

import json
from typing import Any

# An object with this key stands for a value that JSON lacks. It names the format of its `value`.
FORMAT_TAG = "__type__"


def shown(text: bytes) -> Any:
    """As it is stored, except that one of numpy's numbers is only a number."""

    def simplest(stored: dict[str, Any]) -> Any:
        return stored["value"][0] if stored.get(FORMAT_TAG) == "number" else stored

    return json.loads(text, object_hook=simplest)

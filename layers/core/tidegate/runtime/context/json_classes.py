"""`airflow.utils.json`: the form of an XCom, for `json.dumps(cls=...)` and `json.loads`."""

import json
from typing import Any

from tidegate.runtime.context import serialization


class XComEncoder(json.JSONEncoder):
    def encode(self, o: Any) -> str:
        return serialization.dumps(o)


class XComDecoder(json.JSONDecoder):
    def decode(self, s: str, *_options: Any) -> Any:
        return serialization.loads(s)

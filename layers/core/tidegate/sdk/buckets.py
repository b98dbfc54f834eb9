"""The buckets that the stack creates, which DAGs know by a short name."""

import json
import os

from tidegate.errors import NotFound

BUCKETS_VARIABLE = "TIDEGATE_BUCKETS"


def _real_names() -> dict[str, str]:
    names: dict[str, str] = json.loads(os.environ.get(BUCKETS_VARIABLE, "{}"))
    return names


def bucket(name: str) -> str:
    """The real name of a bucket that `tidegate.toml` lists. Outside a stack, the name itself."""
    if BUCKETS_VARIABLE not in os.environ:
        return name
    real_names = _real_names()
    if name not in real_names:
        raise NotFound(f"The stack creates no bucket {name!r}. Add it to buckets in tidegate.toml.")
    return real_names[name]


def is_created(name: str) -> bool:
    return name in _real_names()


def short_name(name: str) -> str:
    """The inverse of `bucket`. Any other bucket keeps its name."""
    return next((short for short, real in _real_names().items() if real == name), name)

"""Which S3 keys a watcher is about."""

import re
from fnmatch import fnmatchcase

_WILDCARD = re.compile(r"[*?\[]")


def is_watched(watched: str, key: str) -> bool:
    """`watched` is a key, a folder or a glob. A folder marker is not data, so it never matches."""
    if key.endswith(("/", "_$folder$")):
        return False
    if not watched or key == watched or key.startswith(f"{watched}/"):
        return True
    return bool(_WILDCARD.search(watched)) and (
        fnmatchcase(key, watched) or fnmatchcase(key, f"{watched}/*")
    )


def literal_prefix(watched: str) -> str:
    """What every matching key starts with."""
    return _WILDCARD.split(watched, maxsplit=1)[0]

"""Whether a DAG's start date is worked out from the time at which its file is imported."""

import ast
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

_READ_THE_CLOCK = {"now", "utcnow", "today", "yesterday", "days_ago"}


def start_moves(start_date: datetime, source: str) -> bool:
    """Nobody writes microseconds by hand. Any other date moves only if all in its file do."""
    return bool(start_date.microsecond) or _all_starts_read_the_clock(source)


@lru_cache(maxsize=1)
def _all_starts_read_the_clock(source: str) -> bool:
    if not any(word in source for word in _READ_THE_CLOCK):
        return False
    tree, moving = ast.parse(source), set(_READ_THE_CLOCK)
    for node in tree.body:
        if isinstance(node, ast.Assign) and _names(node.value) & moving:
            moving.update(*map(_names, node.targets))
    starts = list(_start_dates(tree))
    return bool(starts) and all(_names(value) & moving for value in starts)


def _start_dates(tree: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg == "start_date":
            yield node.value
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if isinstance(key, ast.Constant) and key.value == "start_date":
                    yield value


def _names(expression: ast.AST) -> set[str]:
    named = (node for node in ast.walk(expression) if isinstance(node, ast.Name | ast.Attribute))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in named}

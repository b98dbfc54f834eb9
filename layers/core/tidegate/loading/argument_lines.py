"""Finds the line of one argument, in a call that may span many."""

import ast
from functools import cache
from pathlib import Path

from tidegate.sdk.definitions import Location


def line_of(argument: str, call: Location) -> Location:
    """In that call; or else in the nearest dict or call before it, as for `default_args`."""
    places = _places(call.file).get(argument, [])
    around = [(end - start, line) for start, end, line in places if start <= call.line <= end]
    if around:
        return Location(call.file, min(around)[1])
    return Location(
        call.file, max((line for *_, line in places if line < call.line), default=call.line)
    )


@cache
def _places(file: str) -> dict[str, list[tuple[int, int, int]]]:
    """Where each name is given: the first and last line of the call around it, and its own."""
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return {}
    places: dict[str, list[tuple[int, int, int]]] = {}
    waiting: list[tuple[ast.AST, tuple[int, int]]] = [(tree, (0, 0))]
    while waiting:
        node, span = waiting.pop()
        if isinstance(node, ast.Call):
            span = (node.lineno, node.end_lineno or node.lineno)
        elif isinstance(node, ast.keyword) and node.arg:
            places.setdefault(node.arg, []).append((*span, node.lineno))
        elif isinstance(node, ast.Dict):
            for key in node.keys:
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    places.setdefault(key.value, []).append((*span, key.lineno))
        waiting += [(child, span) for child in ast.iter_child_nodes(node)]
    return places

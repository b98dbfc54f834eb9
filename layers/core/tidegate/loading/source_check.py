"""What can be found by reading a file: bad syntax, and every unsupported Airflow import.

Importing the file would stop at the first of these, and miss those inside tasks and helpers.
"""

import ast
from collections.abc import Iterator

from tidegate.airflow_compat.refusals import refusal
from tidegate.loading.problems import describe
from tidegate.sdk.context import UNSUPPORTED_KEYS
from tidegate.sdk.unsupported import not_supported


def source_errors(source: bytes) -> list[tuple[int, str]]:
    """Each with its line."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        return [(getattr(error, "lineno", None) or 1, describe(error))]
    return [*_unsupported_uses(tree)] + [
        (node.lineno, message)
        for node in _required_imports(tree)
        for message in _refusals(node)
        if message
    ]


def _unsupported_uses(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """What would fail only once a task runs."""
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(slice=ast.Constant(value=str(key))) if key in UNSUPPORTED_KEYS:
                yield node.lineno, not_supported(key, f"The context value {key}")


def _required_imports(tree: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    """Leaves out those that the file can do without."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield node
        elif isinstance(node, ast.Try) and any(map(_forgives_import, node.handlers)):
            waiting += [*node.orelse, *node.finalbody]
        elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            waiting += node.orelse
        elif not isinstance(node, ast.expr):
            waiting += ast.iter_child_nodes(node)


def _forgives_import(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    return any(name in caught for name in ("ImportError", "ModuleNotFoundError", "Exception"))


def _refusals(node: ast.Import | ast.ImportFrom) -> list[str | None]:
    if isinstance(node, ast.Import):
        return [refusal(alias.name) for alias in node.names]
    if node.level or not node.module:
        return []
    return [refusal(node.module, alias.name) for alias in node.names]

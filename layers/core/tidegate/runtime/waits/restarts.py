"""Makes a trigger's own limits hold, although each slice starts it again.

It counts attempts and time in local variables, which are lost. So the arguments that it counts
against are lowered by what earlier slices have used.
"""

import ast
import inspect
import math
import re
import textwrap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import CodeType
from typing import Any

_MOST_ATTEMPTS = re.compile(r"(^|_)max(imum)?_(\w+_)?(attempts|checks|pokes|polls|tries)$")
# These count a request's failures, and not the looks at a job.
_OF_FAILURES = re.compile(r"connect|error|fail|retry")
_SPAN = re.compile(r"time_?out|deadline|max_\w*(duration|seconds|time|wait)")
_ENDLESS = 10**7
# A trigger whose time is up gets this long for a last look.
LAST_LOOK_SECONDS = 1


def attempt_limits(arguments: Mapping[str, Any]) -> list[str]:
    return [
        name
        for name, value in _amounts(arguments).items()
        if isinstance(value, int) and _MOST_ATTEMPTS.search(name) and not _OF_FAILURES.search(name)
    ]


def without_attempt_limits(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {**arguments, **dict.fromkeys(attempt_limits(arguments), _ENDLESS)}


def time_limits(
    arguments: Mapping[str, Any], functions: Iterable[CodeType], timeouts: Iterable[float]
) -> list[str]:
    """Those that bound the sleep, which is within these functions and time-outs.

    The name alone does not tell, since a `timeout` may be that of each request.
    """
    spans = {name: value for name, value in _amounts(arguments).items() if _SPAN.search(name)}
    reckoned = {name for each in functions for name in _reckoned_with(each)} if spans else set()
    running = list(timeouts)
    return [
        name
        for name, value in spans.items()
        if name in reckoned or any(math.isclose(value, span, abs_tol=0.1) for span in running)
    ]


def lowered(
    arguments: Mapping[str, Any], attempts: float, timed: Iterable[str], seconds: float
) -> dict[str, Any]:
    """Each keeps enough for one look, so that the trigger fails in its own way."""
    left = {name: max(arguments[name] - int(attempts), 1) for name in attempt_limits(arguments)}
    for name in timed:
        left[name] = max(math.ceil(arguments[name] - seconds), LAST_LOOK_SECONDS)
    return {**arguments, **left}


def carried_over(
    arguments: Mapping[str, Any], before: Mapping[str, Any], after: Mapping[str, Any]
) -> dict[str, Any]:
    """What a slice has changed of its `serialize()`, such as how far it has read a log.

    Its limits stay as they were given. So do its counters, or an attempt would count twice.
    """
    fixed = {name for name in _amounts(arguments) if _SPAN.search(name)}
    if attempt_limits(arguments):
        fixed |= {name for name, value in arguments.items() if type(value) is int}
    names = (arguments.keys() & before.keys() & after.keys()) - fixed
    return {name: after[name] for name in names if repr(after[name]) != repr(before[name])}


def attempts_in(pause: float, sleep: float, arguments: Mapping[str, Any]) -> float:
    """A pause stands for as many steady sleeps as fit in it, and for one that may be growing."""
    return pause / sleep if sleep in _amounts(arguments).values() else 1


def _amounts(arguments: Mapping[str, Any]) -> dict[str, float]:
    return {n: value for n, value in arguments.items() if type(value) in (int, float) and value > 0}


def _reckoned_with(function: CodeType) -> set[str]:
    """The names that it adds, subtracts or puts in order."""
    with suppress(OSError, SyntaxError):
        return {
            operand.attr if isinstance(operand, ast.Attribute) else operand.id
            for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function))))
            if _reckons(node)
            for operand in ast.walk(node)
            if isinstance(operand, ast.Attribute | ast.Name)
        }
    return set()


def _reckons(node: ast.AST) -> bool:
    if isinstance(node, ast.Compare):
        return isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)

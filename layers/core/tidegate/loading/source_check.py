"""What reading a file finds, and importing it does not: the faults of code that runs later."""

import ast
import importlib.util
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from tidegate.airflow_compat import table
from tidegate.airflow_compat.refusals import refusal
from tidegate.loading.missing_modules import advice_on
from tidegate.loading.problems import Problems, describe
from tidegate.sdk.definitions import Location
from tidegate.sdk.home.folders import Home
from tidegate.sdk.home.importing import read_file

Import = ast.Import | ast.ImportFrom

_WHEN_REACHED = "A task that reaches this line will fail."
_FIND_THE_HOME = "Start the path from __file__, or from the environment variable AIRFLOW_HOME."
_AIRFLOW_HOME = re.compile(r"(?<![\w/.-])/(opt|usr/local|home)/airflow\b")
_OPENS = re.compile(r"\b(open|listdir|read_\w+)$")
# The functions of such a file may run with packages of their own.
_RUNS_ELSEWHERE = re.compile(rb"(?i)virtualenv|external_?python|task\.(docker|kubernetes|pyspark)")


@cache
def _tree(file: str) -> ast.Module | SyntaxError:
    try:
        return ast.parse(read_file(Path(file)))
    except SyntaxError as error:
        return error
    except (OSError, KeyError, ValueError) as error:
        return SyntaxError(str(error))


def forgives_import(location: Location) -> bool:
    """Whether the line is in a `try`, or a `suppress`, that expects an import to fail."""
    return any(location.line in lines for lines in _forgiving(location.file))


@cache
def _forgiving(file: str) -> list[range]:
    tree = _tree(file)
    nodes = () if isinstance(tree, SyntaxError) else ast.walk(tree)
    guards = [node for node in nodes if isinstance(node, ast.Try | ast.With) and _forgives(node)]
    return [range(node.lineno, (node.body[-1].end_lineno or 0) + 1) for node in guards]


def _forgives(node: ast.Try | ast.With) -> bool:
    if isinstance(node, ast.Try):
        caught = [ast.unparse(each.type) if each.type else "Exception" for each in node.handlers]
    else:
        caught = [text for text in map(ast.unparse, node.items) if "suppress(" in text]
    return any(re.search(r"\b(Import|ModuleNotFound)Error|\b(Base)?Exception", c) for c in caught)


def warn_of_syntax(files: Iterable[Path], problems: Problems) -> None:
    """For files that nothing has imported, and that may be meant for another Python."""
    for path in files:
        if isinstance(error := _tree(str(path)), SyntaxError):
            message = f"{describe(error)}. A task that imports this file will fail."
            problems.warn(Location(str(path), error.lineno or 1), message)


def warn_of_sources(imported: Iterable[Path], problems: Problems, *, one_set: bool) -> None:
    """Follows the imports inside functions to the user's files that only a task will import.

    `one_set` says that every task has the packages that can be imported here, and no others.
    """
    loaded = set(imported)
    files = sorted(loaded)
    # Those that a function with packages of its own imports.
    apart: set[Path] = set()
    for path in files:  # The list grows.
        tree = _tree(str(path))
        if isinstance(tree, SyntaxError):
            warn_of_syntax({path} - loaded, problems)
            continue
        for line, message in (*_uses(tree), *_relative_paths(tree, problems.home)):
            problems.warn(Location(str(path), line), message)
        knows_packages = one_set and not (path in apart or _RUNS_ELSEWHERE.search(read_file(path)))
        for node in _imports(tree, at_top=path not in loaded):
            reached = sorted(_own_files(node, problems.home).difference(files))
            files += reached
            apart.update(() if knows_packages else reached)
            location = Location(str(path), node.lineno)
            for message in () if forgives_import(location) else _faults(node, knows_packages):
                problems.warn(location, f"{_WHEN_REACHED} {message}")


def _uses(tree: ast.Module) -> Iterator[tuple[int, str]]:
    comments = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=str(text)) if node not in comments:
                if found := _AIRFLOW_HOME.search(text):
                    yield node.lineno, f"A worker has no {found[0]}. {_FIND_THE_HOME}"


def _relative_paths(tree: ast.Module, home: Home) -> Iterator[tuple[int, str]]:
    """Those by which a function opens the project's files. Airflow's workers start in its home."""
    functions = (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
    for node in (node for function in functions for node in ast.walk(function)):
        match node:
            case ast.Call(args=[ast.Constant(value=str(text)), *_]) if not text.startswith("/"):
                opens = _OPENS.search(ast.unparse(node.func))
                if opens and home.holds(home.root / text) and (home.root / text).exists():
                    message = f"A task starts in an empty folder, so it will not find {text}."
                    yield node.lineno, f"{message} {_FIND_THE_HOME}"


def _imports(tree: ast.AST, *, at_top: bool) -> Iterator[Import]:
    """Those inside functions, and if `at_top` the others too."""
    waiting = [(tree, at_top)]
    while waiting:
        node, counts = waiting.pop()
        if isinstance(node, ast.Import | ast.ImportFrom):
            if counts:
                yield node
        elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            waiting += [(child, counts) for child in node.orelse]
        elif not isinstance(node, ast.expr):
            counts = counts or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            waiting += [(child, counts) for child in ast.iter_child_nodes(node)]


def _names(node: Import) -> list[tuple[str, str | None]]:
    if isinstance(node, ast.Import):
        return [(alias.name, None) for alias in node.names]
    return [(node.module, alias.name) for alias in node.names if node.module and not node.level]


def _own_files(node: Import, home: Home) -> set[Path]:
    dotted = {name for module, inner in _names(node) for name in (module, f"{module}.{inner}")}
    places = (folder.joinpath(*name.split(".")) for folder in home.import_path for name in dotted)
    files = (file for place in places for file in (Path(f"{place}.py"), place / "__init__.py"))
    return {file for file in files if home.holds(file) and file.is_file()}


def _faults(node: Import, knows_packages: bool) -> Iterator[str]:
    for module, name in _names(node):
        package = module.partition(".")[0]
        if table.is_airflow(module):
            yield from filter(None, [refusal(module, name)])
        elif knows_packages and not (package in sys.modules or importlib.util.find_spec(package)):
            yield f"There is no module {package}. {advice_on(package)}"

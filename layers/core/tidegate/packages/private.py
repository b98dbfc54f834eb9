"""Keeps Tidegate on its own versions of the libraries that a team pins to other ones.

Python has one module for each name. So where a team's folder holds one of these libraries, the
plain name is left to it. Tidegate's imports, and those of the libraries themselves, are answered
with a second copy that lives under another name. Without such a pin, nothing is changed.
"""

import builtins
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from typing import Any

# The folders with the team's packages, for a process that has yet to import Tidegate.
REQUIREMENTS_VARIABLE = "TIDEGATE_REQUIREMENTS"

_HOME = "_tidegate_private"
_OUR_PACKAGES = {"tidegate", "tidegate_cli", "tidegate_functions", "tidegate_infra"}
# No object of these reaches a task.
_LIBRARIES = {"croniter", "jsonschema", "pathspec", "pydantic", "pydantic_core", "pynamodb"}
_WITH_WHAT_THEY_IMPORT = _LIBRARIES | {
    *("annotated_types", "typing_extensions", "typing_inspection"),
    *("attr", "attrs", "jsonschema_specifications", "referencing", "rpds"),
}


def pins_our_libraries(folders: Sequence[str]) -> bool:
    return any(PathFinder.find_spec(name, folders) for name in _WITH_WHAT_THEY_IMPORT)


def keep_libraries_private(folders: Sequence[str]) -> None:
    """Call it before Tidegate has imported any of them."""
    if _HOME in sys.modules or not pins_our_libraries(folders):
        return
    home = ModuleSpec(_HOME, None, is_package=True)
    theirs = {os.path.realpath(folder) for folder in folders}
    home.submodule_search_locations = [
        each for each in sys.path if os.path.realpath(each) not in theirs
    ]
    sys.modules[_HOME] = module_from_spec(home)
    _redirect_imports()
    _acquaint_pydantic_with_its_core()


def _redirect_imports() -> None:
    plain_import = builtins.__import__

    def redirecting_import(
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        library = name.partition(".")[0]
        # Compiled code passes a list, and afterwards looks for the module under its plain name.
        by_statement = level == 0 and not isinstance(fromlist, list)
        if not (by_statement and globals and library in _private_to(globals.get("__name__"))):
            return plain_import(name, globals, locals, fromlist, level)
        module = plain_import(f"{_HOME}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{_HOME}.{library}"]

    builtins.__import__ = redirecting_import


def _private_to(importer: object) -> Iterable[str]:
    package = str(importer).partition(".")[0]
    if package == _HOME:
        return _WITH_WHAT_THEY_IMPORT
    # Run with -m, a module of ours is named __main__, and so must leave these imports to others.
    return _LIBRARIES if package in _OUR_PACKAGES else ()


def _acquaint_pydantic_with_its_core() -> None:
    """Each asks for the other's names at first use, past the redirection, and remembers them."""
    theirs = sys.modules.get("pydantic_core")
    core = sys.modules["pydantic_core"] = import_module(f"{_HOME}.pydantic_core")
    try:
        from pydantic import ValidationError  # noqa: F401

        field = core.core_schema.typed_dict_field(core.core_schema.int_schema())
        schema = core.core_schema.typed_dict_schema({"field": field})
        core.SchemaSerializer(schema).to_json(
            core.SchemaValidator(schema).validate_python({"field": 1})
        )
    finally:
        del sys.modules["pydantic_core"]
        if theirs:
            sys.modules["pydantic_core"] = theirs

"""What to do about a module that cannot be imported, which depends on where it is."""

import os
from functools import cache
from pathlib import Path

from tidegate.loading.folder import stays_behind
from tidegate.sdk.home.folders import Home, current_home

# How far under the project's root a module is looked for.
_DEPTH = 4


def advice_on(module: str) -> str:
    if module == "apache-airflow":  # As `importlib.metadata` is asked for it.
        return "Airflow is not installed here. Read airflow.__version__."
    home = current_home()
    return (home and _advice_in(home, module)) or (
        "Add the package that has it to requirements.txt."
    )


def _advice_in(home: Home, module: str) -> str | None:
    package, _, inner = module.partition(".")
    inside = Path(*module.split("."))
    for folder in home.import_path:
        if (found := _module_at(folder / inside)) and not home.holds(found):
            return _shipping(home, found)
    if inner:
        own = (_module_at(folder / package) for folder in home.import_path)
        if found := next((each for each in own if each and home.holds(each)), None):
            return f"Your own {home.shown(found)} has no {inner}. Check the name."
        return None
    if package in ("dags", "plugins"):
        return f"If that is a folder of yours, set {package}_folder to it in tidegate.toml."
    found = _modules_under(home.root).get(package)
    if found is None:
        return None
    if not home.holds(found):
        return _shipping(home, found)
    folder = next(each for each in home.import_path if found.is_relative_to(each))
    parts = found.relative_to(folder).with_suffix("").parts
    if all(part.isidentifier() for part in parts):
        return f"If you mean {home.shown(found)}, import it as {'.'.join(parts)}."
    return f"If you mean {home.shown(found)}, put its folder on sys.path first."


def _shipping(home: Home, found: Path) -> str:
    name = home.shown(found)
    if found.parent.name == "plugins":
        setting = f'plugins_folder = "{home.shown(found.parent)}"'
        return f"The project has {name}, which does not ship. Set {setting} in tidegate.toml."
    return f'The project has {name}, which does not ship. Add "{name}" to include in tidegate.toml.'


def _module_at(path: Path) -> Path | None:
    file = path.with_name(f"{path.name}.py")
    return file if file.is_file() else path if next(path.rglob("*.py"), None) else None


@cache
def _modules_under(root: Path) -> dict[str, Path]:
    """By name. Of several, the one nearest to the root."""
    found: list[Path] = []
    for top, folders, files in os.walk(root):
        folder = Path(top)
        deep = len(folder.relative_to(root).parts) >= _DEPTH
        folders[:] = [name for name in folders if not (deep or stays_behind(folder / name))]
        modules = [folder / name for name in files if name.endswith(".py")]
        # A DAG file is often named after the library that it uses, so it is no candidate.
        found += [each for each in modules if b"DAG" not in each.read_bytes()]
        found += [folder] if "__init__.py" in files and folder != root else []
    return {path.stem: path for path in sorted(found, key=lambda each: -len(each.parts))}

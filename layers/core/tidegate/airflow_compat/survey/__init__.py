"""Every import path of Airflow 2.11 and 3.3, and what it leads to there.

`make survey` writes `paths.txt` from real installations. Each line is one thing: what it is, a tab,
and all of its paths, without their `airflow.`. What it is reads:

    modules           the line lists modules
    import M[:NAME]   a provider's, or a module, to be imported
    value JSON        a constant
    error, warning    a class of exception
    absent            anything else, which works only if the table has one of its paths
"""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_name("paths.txt")

# Airflow's own servers and tools. Nothing in them works here, so any name in them is taken as real.
UNLISTED = tuple(
    f"airflow.{package}"
    for package in (
        *("_vendor", "api", "api_connexion", "api_fastapi", "api_internal", "auth", "cli"),
        *("config_templates", "dag_processing", "example_dags", "executors", "jobs", "metrics"),
        *("migrations", "providers.standard.example_dags", "sdk.api", "sdk.coordinators"),
        *("sdk.execution_time.schema", "serialization.pydantic", "task.task_runner", "ti_deps"),
        *("traces", "www"),
    )
)


@dataclass(frozen=True)
class Thing:
    kind: str
    detail: str
    paths: tuple[str, ...]


def is_unlisted(path: str) -> bool:
    return any(f"{path}.".startswith(f"{package}.") for package in UNLISTED)


def is_module(name: str) -> bool:
    thing = _things().get(f"{name}.")
    return thing is not None or is_unlisted(name)


def thing_at(path: str) -> Thing | None:
    return _things().get(path) or (Thing("absent", "", (path,)) if is_unlisted(path) else None)


def nearest(path: str) -> str | None:
    """For a misspelling: the likeliest of the paths beside its first part that is wrong."""
    while path.count(".") > 1 and not is_module(path.rpartition(".")[0]):
        path = path.rpartition(".")[0]
    module, _, name = path.rpartition(".")
    beside = (each.rstrip(".").rpartition(".") for each in _things() if each.startswith(module))
    names = [each for holder, _, each in beside if holder == module]
    near = get_close_matches(name, names, n=1, cutoff=0.8)
    return f"{module}.{near[0]}" if near else None


@cache
def _things() -> dict[str, Thing]:
    """A module's path ends in a dot, since a package may also have something else of its name."""
    things: dict[str, Thing] = {}
    for line in FILE.read_text(encoding="utf-8").splitlines():
        meaning, _, paths = line.partition("\t")
        kind, _, detail = meaning.partition(" ")
        thing = Thing(kind, detail, tuple(f"airflow.{path}" for path in paths.split()))
        things |= dict.fromkeys(thing.paths, thing)
    return things

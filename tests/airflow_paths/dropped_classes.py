"""Finds what common providers have dropped since Airflow 2.9, by reading their releases.

`make survey` runs this, to rewrite `dropped.txt`.
"""

import ast
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from uv import find_uv_bin

from tidegate.airflow_compat.installed import distribution_of
from tidegate.airflow_compat.survey import dropped

# Each with a release from the time of Airflow 2.9.0.
PROVIDERS = {
    "amazon": (8, 19),
    "cncf.kubernetes": (8, 0),
    "common.sql": (1, 11),
    "databricks": (6, 2),
    "docker": (3, 9),
    "google": (10, 16),
    "http": (4, 10),
    "jdbc": (4, 2),
    "microsoft.mssql": (3, 6),
    "mysql": (5, 5),
    "oracle": (3, 9),
    "postgres": (5, 10),
    "slack": (8, 6),
    "snowflake": (5, 3),
    "sqlite": (3, 7),
    "trino": (5, 6),
}
USED_IN_DAGS = {"hooks", "notifications", "operators", "sensors", "transfers"}
ADVICE = re.compile(r"(?:[Uu]se|use_instead=)[\s'\"`]*(?::class:`~?)?(?:[\w.]+\.)?([A-Z]\w+)")


def releases(provider):
    command = [sys.executable, "-m", "pip", "index", "versions", distribution_of(provider)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"\d+\.\d+\.\d+", listing.partition("Available versions:")[2].split("\n")[0])
    ordered = sorted({tuple(map(int, each.split("."))) for each in found})
    return [each for each in ordered if each >= PROVIDERS[provider]]


def shown(release):
    return ".".join(map(str, release))


@cache
def classes(provider, release):
    """By path, the names of the classes that may have taken its place, the likeliest first."""
    with tempfile.TemporaryDirectory() as folder:
        pinned = f"{distribution_of(provider)}=={shown(release)}"
        install = ["pip", "install", "-q", "--no-deps", "-p", sys.executable, "--target", folder]
        subprocess.run([find_uv_bin(), *install, pinned], check=True)
        return {
            ".".join([*file.relative_to(folder).with_suffix("").parts, name]): successors
            for file in Path(folder).rglob("*.py")
            if USED_IN_DAGS & set(file.parts[-3:-1])
            for name, successors in classes_in(file.read_text(encoding="utf-8"))
            if not name.startswith("_")
        }


def classes_in(source):
    if "deprecated" not in source:
        return [(name, []) for name in re.findall(r"^class (\w+)", source, re.MULTILINE)]
    body = ast.parse(source).body
    defined = [node for node in body if isinstance(node, ast.ClassDef)]
    if not defined:
        # All that is left of the module is a redirect.
        imports = (node for node in body if isinstance(node, ast.ImportFrom))
        moved = (each.name for node in imports if "providers" in node.module for each in node.names)
        return [(name, [name]) for name in moved]
    return [(node.name, successors_of(node)) for node in defined]


def successors_of(node):
    advised = ADVICE.findall(" ".join(map(ast.unparse, node.decorator_list)))
    return [*advised, node.name]


def drops(provider, versions):
    """Each path with the last release that has it. Most go as a major release begins."""
    before, after = classes(provider, versions[0]), classes(provider, versions[-1])
    majors = [at for at in range(1, len(versions)) if versions[at][0] != versions[at - 1][0]]
    if len(versions) == 2:
        return dict.fromkeys(before.keys() - after.keys(), versions[0])
    if len(versions) < 2 or (before.keys() <= after.keys() and not majors):
        return {}
    middle = min(majors[0], len(versions) - 2) if majors else len(versions) // 2
    return drops(provider, versions[: middle + 1]) | drops(provider, versions[middle:])


def lines():
    versions = {provider: releases(provider) for provider in PROVIDERS}
    current = [path for each in PROVIDERS for path in classes(each, versions[each][-1])]
    for provider in PROVIDERS:
        for path, last in sorted(drops(provider, versions[provider]).items()):
            if path in current:
                continue
            named = classes(provider, last)[path]
            successors = (each for name in named for each in current if each.endswith(f".{name}"))
            words = (path.removesuffix(".*"), shown(last), next(successors, "-"))
            yield " ".join(word.removeprefix("airflow.providers.") for word in words) + "\n"


if __name__ == "__main__":
    dropped.FILE.write_text("".join(lines()))

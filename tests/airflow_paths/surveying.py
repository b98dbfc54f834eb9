"""Asks real Airflows for their import paths. `make survey` runs this, to rewrite `paths.txt`."""

import json
import os
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

from uv import find_uv_bin

from tidegate.airflow_compat import survey
from tidegate.model.codec import digest

AIRFLOW2 = ("apache-airflow==2.11.2",)
AIRFLOW3 = (
    "apache-airflow==3.3.2",
    "apache-airflow-core==3.3.2",
    "apache-airflow-task-sdk==1.3.2",
    "apache-airflow-providers-standard==1.22.1",
)
KEPT = Path(__file__).parents[2] / ".tidegate"
# Of two meanings, the earlier says more.
KINDS = ("import", "value", "warning", "error", "absent")


def installed(pinned):
    """The Python of an Airflow that is installed once. The first call needs the package index."""
    folder = KEPT / f"airflow-{digest(repr((pinned, sys.version)).encode())[:12]}"
    python, done = folder / "bin" / "python", folder / "installed"
    if not done.exists():
        uv = find_uv_bin()
        subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
        subprocess.run([uv, "pip", "install", "-q", "-p", python, *pinned], check=True)
        done.touch()
    return python


def answer_of(pinned, script, *arguments):
    """What a script, run under a real Airflow, writes to the file that is its first argument."""
    python, script = installed(pinned), Path(__file__).with_name(script)
    question = script.read_bytes() + repr(arguments).encode()
    answer = python.parents[1] / f"{script.stem}-{digest(question)[:12]}.json"
    if not answer.exists():
        with tempfile.TemporaryDirectory() as home:
            environment = {"PATH": os.environ["PATH"], "AIRFLOW_HOME": home, "HOME": home}
            command = [python, "-P", "-Wignore", script, answer, *arguments]
            subprocess.run(command, env=environment, check=True)
    return json.loads(answer.read_bytes())


def real_paths(pinned):
    return answer_of(pinned, "real_paths.py", *survey.UNLISTED)


def joined(things):
    """Things of different releases that share a path are one thing."""
    by_path = {}
    for thing in things:
        whole = dict(thing)
        for path in thing:
            whole = by_path.get(path, {}) | whole
        by_path |= dict.fromkeys(whole, whole)
    return {id(thing): thing for thing in by_path.values()}.values()


def line(meaning, paths):
    return f"{meaning}\t{' '.join(path.removeprefix('airflow.') for path in paths)}\n"


def lines(releases):
    names = {name for release in releases for name in release["modules"]} - {"airflow"}
    packages = {name.rsplit(".", up)[0] for name in names for up in range(name.count("."))}
    for _, together in groupby(sorted(packages), key=lambda name: name.split(".")[1]):
        yield line("modules", (f"{name}." for name in together))
    things = joined(thing for release in releases for thing in release["things"])
    for thing in sorted(things, key=min):
        yield line(
            min(thing.values(), key=lambda kind: KINDS.index(kind.split()[0])), sorted(thing)
        )


if __name__ == "__main__":
    survey.FILE.write_text("".join(lines([real_paths(AIRFLOW2), real_paths(AIRFLOW3)])))

"""Makes the virtualenv of one try, from packages that the deploy has installed if there are any."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tidegate.errors import Refused

_AIRFLOW = re.compile(r"apache[-_.]airflow(-core|-task-sdk)?(?![\w.-])", re.IGNORECASE)

# Runs a command, logs its output, and gives its exit code.
Run = Callable[[Sequence[str]], int]


def own_version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def is_version(wanted: str | None, version: str) -> bool:
    """`3` is any Python 3, and a patch number is passed over."""
    parts = (wanted or "3").split(".")[:2]
    return version.split(".")[: len(parts)] == parts


def version_of(python: str) -> str | None:
    """None if it does not run, as a version manager's stand-in may not."""
    command = [python, "-I", "-S", "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


def find_python(version: str) -> str | None:
    python = shutil.which("python" + ".".join(version.split(".")[:2]))
    return python if python and version_of(python) else None


def own_packages() -> list[str]:
    """The folders that this process imports from, but for the standard library's."""
    standard = Path(sysconfig.get_path("stdlib"))
    folders = (Path(each) for each in sys.path if each)
    return [str(each) for each in folders if standard not in (each, each.parent) or _is_site(each)]


def _is_site(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages")


def names_airflow(requirements: Iterable[str]) -> bool:
    return any(_AIRFLOW.match(line) or "airflow-providers" in line for line in requirements)


def install(
    requirements: Sequence[str], options: Sequence[str], python: str, folder: Path, run: Run
) -> None:
    """With uv if the worker has it, and else with pip, as in Airflow."""
    if uv := shutil.which("uv"):
        command = [uv, "pip", "install", "--python", python]
    else:
        # A cache would only fill the worker's disk.
        command = [python, "-m", "pip", "install", "--no-cache-dir", "--disable-pip-version-check"]
    # In a file that does not last, since an index's address may hold a password.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".txt") as listing:
        listing.writelines(f"{line}\n" for line in requirements if not _AIRFLOW.match(line))
        listing.flush()
        failed = run([*command, "--target", str(folder), *options, "-r", listing.name])
    if failed:
        raise Refused(
            "The virtualenv's requirements could not be installed. The log has the reason. If "
            "the DAG file gives them as plain text, they are installed at the deploy instead."
        )


def create(folder: Path, python: str, packages: Path | None, beside: Sequence[str]) -> Path:
    """The new virtualenv's Python. It imports from `packages` first, and then from `beside`."""
    if python == sys.executable:
        venv.EnvBuilder(symlinks=True).create(folder)
    else:
        subprocess.run([python, "-I", "-m", "venv", "--without-pip", str(folder)], check=True)
    # addsitedir, so that the packages' own .pth files count.
    lines = [f"import site; site.addsitedir({str(packages)!a})"] if packages else []
    lines.append(f"import sys; sys.path += {list(beside)!a}")
    [site] = folder.glob("lib/python*/site-packages")
    (site / "tidegate.pth").write_text("\n".join(lines))
    for program in packages.glob("bin/*") if packages else ():
        _link_program(program, folder / "bin")
    return folder / "bin" / "python"


def _link_program(program: Path, folder: Path) -> None:
    """A script is to run on the virtualenv's Python, whichever one its first line names."""
    link = folder / program.name
    if link.exists() or not program.is_file():
        return
    with program.open("rb") as file:
        head = file.read(512)
    if head.startswith(b"#!") and b"python" in head:
        paths = " ".join(map(shlex.quote, map(os.fspath, (folder / "python", program))))
        link.write_text(f'#!/bin/sh\nexec {paths} "$@"\n')
        link.chmod(0o755)
    else:
        link.symlink_to(program)

"""A project's `requirements.txt`. Needs neither CDK nor Node."""

import re
import tempfile
from pathlib import Path

from tidegate.model import codec
from tidegate_infra import packages
from tidegate_infra.cache import cached, fingerprint
from tidegate_infra.targets import HOST, Target

FILE_NAME = "requirements.txt"

# The layer stands in for these, so a file that was copied from an Airflow project works as it is.
_REPLACED = ("tidegate", "apache-airflow", "apache-airflow-core", "apache-airflow-task-sdk")

_LOCAL_FILE = re.compile(
    r"^\s*(?:(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)|(\S+\.whl))", re.MULTILINE
)


def host_requirements(project: Path) -> Path | None:
    """A folder with the project's requirements, for the path of a process on this machine."""
    key = requirements_digest(project)
    if key is None:
        return None
    return cached(
        project,
        "importable",
        fingerprint(key, HOST.python, HOST.platform),
        lambda folder: install_requirements(project, folder, HOST),
    )


def requirements_digest(project: Path) -> str | None:
    """Changes whenever what is to be installed may have. None if the project requires nothing."""
    path = project / FILE_NAME
    if not path.is_file() or not re.search(r"^\s*[^#\s]", _text(path), re.MULTILINE):
        return None
    files = [path.resolve()]
    for file in files:  # The list grows by the files that each one names.
        named = [] if file.suffix == ".whl" else _LOCAL_FILE.findall(_text(file))
        found = [(file.parent / (included or wheel)).resolve() for included, wheel in named]
        files += [each for each in found if each.is_file() and each not in files]
    contents = [codec.digest(file.read_bytes()) for file in files]
    return fingerprint(contents, packages.pins(with_sdk=True))


def install_requirements(project: Path, folder: Path, target: Target) -> None:
    """Install what the project requires and the layer does not already have at that version."""
    resolved = _resolve(project, target)
    provided = set(packages.pins(with_sdk=False))
    sdk = [line for line in resolved if line.partition("==")[0] in packages.AWS_SDK]
    usual = packages.pins(with_sdk=True)
    # The SDK's three packages only work in matching versions, so all of them ship or none.
    if all(_pin(line) in usual and FILE_NAME not in line for line in sdk):
        provided |= {_pin(line) for line in sdk}
    wanted = [line for line in resolved if _pin(line) not in provided]
    packages.install(wanted, folder, target, cwd=project)


def _resolve(project: Path, target: Target) -> list[str]:
    """One set of versions that suits both the project and the library, which share a process."""
    library = [
        each.name if each.name in packages.AWS_SDK else str(each)
        for each in packages.dependencies("tidegate")
    ]
    with tempfile.TemporaryDirectory() as scratch:
        ours, replaced, output = (Path(scratch, name) for name in ("tidegate", "replaced", "out"))
        ours.write_text("\n".join(library))
        replaced.write_text("\n".join(_REPLACED))
        # uv keeps the versions that it finds in the output file, unless something rules them out.
        output.write_text("\n".join(packages.pins(with_sdk=True)))
        packages.uv_pip(
            [
                *("compile", FILE_NAME, str(ours), "--excludes", str(replaced)),
                *("--output-file", str(output), "--no-header", "--annotation-style=line"),
                *("--emit-index-url", "--emit-find-links"),
            ],
            target,
            cwd=project,
            failure=f"{FILE_NAME} cannot be met with wheels, together with what Tidegate needs",
        )
        return output.read_text(encoding="utf-8").splitlines()


def _pin(line: str) -> str:
    return line.partition(" #")[0].strip()


def _text(path: Path) -> str:
    # Only searched. uv reads the file itself, and names what is wrong with it.
    return path.read_text(encoding="utf-8-sig", errors="replace")

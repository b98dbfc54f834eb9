"""From the files that ship to the archive that workers unpack."""

import os
import stat
from collections import Counter
from dataclasses import replace
from pathlib import Path

from tidegate import limits
from tidegate.loading.problems import Problems
from tidegate.model.release import zip_files
from tidegate.sdk.definitions import Location
from tidegate.sdk.home.folders import HOME_FILE, Home


def packed(home: Home, files: list[Path], problems: Problems) -> tuple[list[Path], bytes]:
    """The files that can be packed, and their archive. Each of the others is an error."""
    files = [path for path in files if _can_be_packed(path, problems)]
    status = {home.shown(path): path.stat() for path in files}
    sizes: Counter[str] = Counter()
    for name, each in status.items():
        sizes["/".join(name.split("/")[:2])] += each.st_size
    if sizes.total() > limits.CODE_BYTES:
        [(largest, size)] = sizes.most_common(1)
        total, here, most = (n // limits.MIB for n in (sizes.total(), size, limits.CODE_BYTES))
        problems.error(
            Location(str(home.root / largest), 1),
            f"The folders that ship hold {total:,} MiB, {here:,} of them here, and the limit is "
            f"{most}. Keep large data files in S3.",
        )
        return files, b""
    executables = tuple(name for name, each in status.items() if each.st_mode & stat.S_IXUSR)
    contents = {name: (home.root / name).read_bytes() for name in status}
    return files, zip_files(contents | {HOME_FILE: replace(home, executables=executables).encode()})


def _can_be_packed(path: Path, problems: Problems) -> bool:
    name = problems.home.shown(path)
    legible = os.fsencode(name).decode(errors="backslashreplace")
    if legible != name:
        fault = "The name of this file is not UTF-8, so it cannot ship. Rename it."
    elif not os.access(path, os.R_OK):
        fault = "This file cannot be read. Change its permissions."
    else:
        return True
    problems.error(Location(str(problems.home.root / legible), 1), fault)
    return False

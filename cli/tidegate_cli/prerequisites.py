"""What has to be installed, checked before it is missed."""

import os
import re
import shutil
import subprocess
from importlib.util import find_spec

from tidegate.errors import Refused

_OLDEST_NODE = 20


def require_modules(*names: str) -> None:
    if missing := [name for name in names if find_spec(name) is None]:
        raise Refused(
            f"This needs {', '.join(missing)}: install Tidegate with its [local] extra, "
            "as in pip install '.[local]'."
        )


def require_local_mode() -> None:
    if os.name != "posix":
        raise Refused("Local mode runs on Linux and macOS; on Windows, use WSL.")
    require_modules("aws_cdk", "ministack", "uv")
    require_node()


def require_node() -> None:
    needs = f"The AWS CDK needs Node.js {_OLDEST_NODE} or later"
    node = shutil.which("node")
    if node is None:
        raise Refused(f"{needs}, and there is no `node` on the PATH.")
    answer = subprocess.run([node, "--version"], capture_output=True, text=True).stdout.strip()
    major = re.match(r"v(\d+)", answer)
    if major is None or int(major[1]) < _OLDEST_NODE:
        raise Refused(f"{needs}, and {node} is {answer or 'not working'}.")

"""The `tidegate` command in a process of its own, for a project that has requirements."""

import json
import os
import subprocess
import sys
from pathlib import Path

TIDEGATE = Path(sys.executable).with_name("tidegate")


def printed_by(project, *arguments, **environment):
    command = [TIDEGATE, *arguments, "--json", "--project", project]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)

"""Compares what imports and builds here with what does under a real Airflow: `make test-providers`.

It prints the table of docs/providers.md, and fails if less than 98% does.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.providers.outside import UV
from tidegate_infra.requirements import host_requirements

HERE = Path(__file__).parent
PROJECT = HERE / "eighteen"
AIRFLOW = "apache-airflow==3.3.2"
LEAST_SHARE = 0.98


def providers():
    lines = (PROJECT / "requirements.txt").read_text().split()
    return dict(line.removeprefix("apache-airflow-providers-").split("==") for line in lines)


def probed(python, scratch, **environment):
    result = scratch / "result.json"
    command = [python, "-P", HERE / "probe.py", result, *providers()]
    subprocess.run(command, env=os.environ | environment, stdout=subprocess.DEVNULL, check=True)
    return json.loads(result.read_bytes())


def in_tidegate(scratch):
    """With the packages that a project would get."""
    return probed(sys.executable, scratch, PYTHONPATH=str(host_requirements(PROJECT)))


def in_airflow(scratch):
    python = scratch / "airflow/bin/python"
    # It needs a compiler, and the provider imports it only to connect.
    (excludes := scratch / "excludes.txt").write_text("mysqlclient")
    wanted = [AIRFLOW, "aiobotocore", "-r", PROJECT / "requirements.txt", "--excludes", excludes]
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, python.parents[1]], check=True)
    subprocess.run([UV, "pip", "install", "-q", "--python", python, *wanted], check=True)
    return probed(python, scratch, AIRFLOW_HOME=str(scratch))


def report(ours, theirs):
    """Whether enough of each kind works here."""
    totals = {"modules": [0, 0], "operators": [0, 0]}
    print("| Provider | Release | Modules that import | Operators that build |\n|---|---|---|---|")
    failures = []
    for provider, release in providers().items():
        cells = []
        for kind, total in totals.items():
            names = [name for name, error in theirs[provider][kind].items() if not error]
            errors = {name: ours[provider][kind].get(name, "not imported") for name in names}
            failed = [f"{name}: {error}" for name, error in errors.items() if error]
            failures += failed
            total[:] = total[0] + len(names) - len(failed), total[1] + len(names)
            cells.append(f"{len(names) - len(failed)} of {len(names)}")
        print(f"| `{provider}` | {release} | {' | '.join(cells)} |")
    print("| All | |", " | ".join(f"{n:,} of {whole:,}" for n, whole in totals.values()), "|")
    print(*failures, sep="\n")
    return all(working >= LEAST_SHARE * whole for working, whole in totals.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if report(in_tidegate(Path(folder)), in_airflow(Path(folder))) else 1)

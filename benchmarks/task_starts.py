"""How long a worker takes from its order to a task's first line, cold and warm.

    .venv/bin/python -m benchmarks.task_starts [plain] [amazon] [large]

Each project's real bundles run in Lambda's layout, with the table and the bucket on the emulator.
It exits 1 if a warm task with Amazon's provider takes over 1.5 times as long as a plain one.
"""

import json
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tests.support.lambda_rules.function import Function, FunctionBench, storage_in
from tidegate.model.release import Release
from tidegate_infra.plan import make_plan
from tidegate_infra.targets import HOST

COLD_STARTS, WARM_STARTS = 3, 60
WARM_TARGET = 1.5
# The requirements of each, and what its DAG file imports.
PROJECTS = {
    "plain": ("", ""),
    "amazon": (
        "apache-airflow-providers-amazon",
        "from airflow.providers.amazon.aws.hooks.s3 import S3Hook\n"
        "from airflow.providers.amazon.aws.operators.ecs import EcsRunTaskOperator",
    ),
    "large": (
        "apache-airflow-providers-google",
        "from airflow.providers.google.cloud.hooks.gcs import GCSHook",
    ),
}
DAG_FILE = """
import time
from airflow.sdk import DAG, task
{imports}

with DAG("d"):
    task(lambda: time.time(), task_id="t")()
"""


def deployed(name, folder, storage):
    requirements, imports = PROJECTS[name]
    (folder / "dags").mkdir(parents=True)
    (folder / "dags/d.py").write_text(DAG_FILE.format(imports=imports))
    (folder / "requirements.txt").write_text(requirements)
    plan = make_plan(folder, None, HOST)
    function = Function(
        folder / "lambda", plan.bundles.layer, plan.bundles.worker, storage.variables
    )
    parts = plan.bundles.worker_of("default").parts if requirements else ()
    return FunctionBench(function, storage, Release.unpack(plan.release.read_bytes()), parts)


def start(bench):
    bench.start("d")
    ordered = time.time()
    outcome = bench.attempt("t")
    assert outcome.state == "success", bench.log
    return json.loads(outcome.xcoms["return_value"].text) - ordered


def cold_start(bench):
    bench.worker.retire()
    return start(bench)


def megabytes(bench):
    folders = (bench.worker.root / name for name in ("var/task", "tmp"))
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return sum(file.stat().st_size for file in files) / 2**20


def main(names):
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        storage = stack.enter_context(storage_in(root))
        benches = {name: deployed(name, root / name, storage) for name in names}
        cold = {}
        for name, bench in benches.items():
            stack.callback(bench.worker.retire)
            cold[name] = median(cold_start(bench) for _ in range(COLD_STARTS))
        # In turns, so that whatever else this machine does slows them all alike.
        rounds = [[start(bench) for bench in benches.values()] for _ in range(WARM_STARTS)]
        warm = dict(zip(names, map(median, zip(*rounds, strict=True)), strict=True))
        for name, bench in benches.items():
            print(
                f"{name:<7} {megabytes(bench):>6,.0f} MB unpacked, cold {cold[name]:.2f} s, "
                f"warm {warm[name] * 1000:.0f} ms"
            )
    if not {"plain", "amazon"} <= warm.keys():
        return 0
    ratio = warm["amazon"] / warm["plain"]
    print(f"Warm, amazon takes {ratio:.2f} times as long as plain. The target is {WARM_TARGET}.")
    return int(ratio > WARM_TARGET)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(PROJECTS)))

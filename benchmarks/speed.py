"""One DAG file on Apache Airflow and in local mode, one after the other.

Local mode's times are an emulator's. They show the design's overhead, not the latency of AWS.
Each measure is made twice on each engine. The first round includes cold starts, the second is warm.

    make bench
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.airflow_peer import airflow
from benchmarks.engine import DAG_FILE, Engine, until
from tests.e2e.harness import unwatched_dev
from tidegate_cli.local import sandbox

HOPS, CHAIN, SLOTS, WIDTH = 20, 10, 50, 500
RANGES = [("2024-01-01", "2024-02-19"), ("2024-03-01", "2024-04-19")]


@contextmanager
def local_mode():
    sandbox.seal(os.environ, endpoint_url=None)
    with tempfile.TemporaryDirectory() as folder:
        project, stamps = Path(folder), Path(folder) / "stamps"
        (project / "dags").mkdir()
        shutil.copy(DAG_FILE, project / "dags")
        stamps.touch()
        environment = f"environment = {{ BENCH_STAMPS = {json.dumps(str(stamps))} }}"
        (project / "tidegate.toml").write_text(
            f'stack = "speed"\n[profiles.default]\n{environment}\n'
        )
        with unwatched_dev(project, "--no-sweep") as dev:
            statement = "from tidegate import dag, task, Asset"
            yield Engine(dev.api_url, Path(sys.executable), statement, stamps, dict(os.environ))


def gaps_in_one_run(engine, dag_id, names):
    earlier = len(engine.stamps(names[-1]))
    engine.call(f"/api/v2/dags/{dag_id}/dagRuns", {"logical_date": None})
    until(lambda: engine.stamps(names[-1])[earlier:])
    time.sleep(2)
    return [later - sooner for sooner, later in pairwise(engine.stamps(n)[earlier] for n in names)]


def task_to_task(engine, _round):
    names = [f"chain_{step}" for step in range(CHAIN)]
    return median(gap for _ in range(3) for gap in gaps_in_one_run(engine, "chain", names))


def producer_to_consumer(engine, _round):
    return median(gaps_in_one_run(engine, "hop_00", [f"hop_{hop}" for hop in range(HOPS + 1)]))


def backfill(engine, round_number):
    first, last = (f"{day}T00:00:00Z" for day in RANGES[round_number])
    wanted, started = SLOTS * (round_number + 1), time.monotonic()
    engine.call("/api/v2/backfills", {"dag_id": "fill", "from_date": first, "to_date": last})
    until(lambda: len(engine.stamps("fill")) >= wanted, every=0.05)
    succeeded = "/api/v2/dags/fill/dagRuns?state=success&limit=1"
    until(lambda: engine.call(succeeded)["total_entries"] >= wanted, every=0.1)
    took = time.monotonic() - started
    # Airflow notices a backfill's end up to 30 seconds late, and takes no other until then.
    listed = "/api/v2/backfills?dag_id=fill"
    until(lambda: all(each["completed_at"] for each in engine.call(listed)["backfills"]), every=1)
    return took


def wide_map(engine, round_number):
    started = time.monotonic()
    engine.call("/api/v2/dags/map/dagRuns", {"logical_date": None})
    until(lambda: len(engine.stamps("map")) >= WIDTH * (round_number + 1), timeout=1_200)
    succeeded = "/api/v2/dags/map/dagRuns?state=success&limit=1"
    until(lambda: engine.call(succeeded)["total_entries"] > round_number, every=0.1)
    return time.monotonic() - started


def authoring_import(engine, _round):
    statement = engine.authoring_import
    timed = f"from time import perf_counter as now; t = now(); {statement}; print(now() - t)"
    command = [engine.python, "-c", timed]
    return median(
        float(subprocess.check_output(command, env=engine.environment).split()[-1])
        for _ in range(5)
    )


MEASURES = {
    "Task to next task, median": task_to_task,
    "Producer's task to consumer's, median": producer_to_consumer,
    "Backfill of 50 runs, 10 at a time": backfill,
    "A 500-way map, 16 at a time": wide_map,
    "Importing the authoring API": authoring_import,
}


def measure(start):
    with start() as engine:
        return {name: [run(engine, 0), run(engine, 1)] for name, run in MEASURES.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only-tidegate", action="store_true", help="leave Airflow out")
    theirs = None if parser.parse_args().only_tidegate else measure(airflow)
    ours = measure(local_mode)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[1]:.1f}; seconds in each round")
    for name, rounds in ours.items():
        line = f"{name:<40} Tidegate {rounds[0]:7.3f} {rounds[1]:7.3f}"
        if theirs:
            ratios = [other / own for other, own in zip(theirs[name], rounds, strict=True)]
            line += f"   Airflow {theirs[name][0]:7.3f} {theirs[name][1]:7.3f}"
            line += f"   {ratios[0]:5.1f} and {ratios[1]:5.1f} times faster"
        print(line)


if __name__ == "__main__":
    main()

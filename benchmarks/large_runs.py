"""Times a 1,000-way mapped task and a 2,000-task chain in local mode, and finds the longest
Step Functions history of each. The times are the emulator's, and say little about AWS.

    .venv/bin/python -m benchmarks.large_runs
"""

import argparse
import os
import tempfile
from datetime import datetime
from pathlib import Path

from tests.e2e.harness import Stack, unwatched_dev
from tests.scale.shapes import FULL_SIZES, HISTORY_EVENTS, write_project
from tidegate_cli.local import sandbox

LONGEST_RUN_SECONDS = 3600


def history_lengths(stack: Stack, dag_id: str) -> list[int]:
    pages = stack.client("stepfunctions").get_paginator("get_execution_history")
    return [
        sum(len(page["events"]) for page in pages.paginate(executionArn=each["executionArn"]))
        for each in stack.executions()
        if each["name"].startswith(dag_id)
    ]


def measure(stack: Stack, shape: str, size: int) -> str:
    run = stack.wait_for_end(stack.trigger(shape), LONGEST_RUN_SECONDS)
    if run["state"] != "success" or stack.returned(run, "result") != size:
        raise SystemExit(f"The {shape} run went wrong.\n{stack.function_logs()}")
    took = datetime.fromisoformat(run["end_date"]) - datetime.fromisoformat(run["start_date"])
    seconds, lengths = took.total_seconds(), history_lengths(stack, shape)
    return (
        f"{shape} of {size:,}: {seconds:.0f} s, {1000 * seconds / size:.0f} ms a task, "
        f"{len(lengths):,} executions, longest history {max(lengths):,} of {HISTORY_EVENTS:,}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for shape, size in FULL_SIZES.items():
        parser.add_argument(f"--{shape}", type=int, default=size, help="its size; 0 leaves it out")
    sizes = {shape: size for shape, size in vars(parser.parse_args()).items() if size}
    sandbox.seal(os.environ, endpoint_url=None)
    with tempfile.TemporaryDirectory() as folder:
        project = write_project(Path(folder), sizes, max_workers=4)
        with unwatched_dev(project, "--no-sweep") as dev:
            for shape, size in sizes.items():
                print(measure(dev.stack, shape, size), flush=True)


if __name__ == "__main__":
    main()

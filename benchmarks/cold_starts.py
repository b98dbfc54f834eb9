"""Each function's import time and peak memory, in a new interpreter on this machine.

.venv/bin/python -m benchmarks.cold_starts
"""

import subprocess
import sys
from statistics import median

FUNCTIONS = ("scheduler", "runner", "watcher", "api", "registrar", "worker")
# The import, then the clients that a first invocation makes. No request is sent.
PROBE = """
import resource, time
start = time.perf_counter()
import tidegate_functions.{function}
imported = time.perf_counter()
from tidegate.aws.clients import client
client("s3"), client("dynamodb")
ready = time.perf_counter()
print(imported - start, ready - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
ENVIRONMENT = {
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_EC2_METADATA_DISABLED": "true",
    # Anywhere else, a worker puts off most of its imports until its first order.
    "LAMBDA_TASK_ROOT": "/var/task",
}


def probe(function):
    command = [sys.executable, "-c", PROBE.format(function=function)]
    return [float(word) for word in subprocess.check_output(command, env=ENVIRONMENT).split()]


def main():
    for function in FUNCTIONS:
        imported, ready, memory = map(
            median, zip(*(probe(function) for _ in range(5)), strict=True)
        )
        print(
            f"{function:<10} import {imported:.2f} s, with clients {ready:.2f} s, {memory:.0f} MB"
        )


if __name__ == "__main__":
    main()

"""The DAG file that both engines run. Its task bodies note the time, so no engine times itself."""

import os
import time
from datetime import UTC, datetime
from pathlib import Path

from airflow.sdk import DAG, Asset, task

HOPS = 20
CHAIN = 10
WIDTH = 500


def stamp(name):
    with Path(os.environ["BENCH_STAMPS"]).open("a") as stamps:
        stamps.write(f"{name} {time.time()}\n")


for hop in range(HOPS + 1):
    with DAG(f"hop_{hop:02}", schedule=[Asset(f"link_{hop - 1}")] if hop else None):
        task(stamp, task_id="t", outlets=[Asset(f"link_{hop}")])(f"hop_{hop}")

with DAG("chain", schedule=None):
    steps = [task(stamp, task_id=f"t{step}")(f"chain_{step}") for step in range(CHAIN)]
    for position in range(1, CHAIN):
        steps[position - 1] >> steps[position]

with DAG(
    "fill",
    schedule="@daily",
    start_date=datetime(2024, 1, 1, tzinfo=UTC),
    end_date=datetime(2024, 12, 31, tzinfo=UTC),
):
    task(stamp, task_id="t")("fill")

with DAG("map", schedule=None):
    names = task(lambda: ["map"] * WIDTH, task_id="names")()
    task(stamp, task_id="t").expand(name=names)

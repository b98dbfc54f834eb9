"""The probe's DAG file. It is copied into a project of its own, beside a `probe.json`."""

import json
import time
from datetime import datetime, timedelta
from pathlib import Path

from tidegate import DAG, Asset, AssetWatcher, EventBridgeTrigger, Variable, task
from tidegate.model.probes import PREFIX
from tidegate.timetables import EventsTimetable

given = json.loads(Path(__file__).with_name("probe.json").read_bytes())


@task
def note(seconds: int = 0) -> None:
    time.sleep(seconds)


@task
def reach_out() -> float:
    """Returns when it began. It needs the table, the bucket and both stores of secrets."""
    began = time.time()
    Variable.get(f"{PREFIX}absent", default=None)
    return began


with DAG(f"{PREFIX}executors"):
    for place in given["places"]:
        reach_out.override(task_id=place)()

with DAG(f"{PREFIX}parallel"):
    # The first execution takes this one, and then has to wait for the other.
    note.override(task_id="quick", priority_weight=2)()
    note.override(task_id="slow")(3)

links = [[Asset(f"{PREFIX}link-{number}")] for number in range(1, given["chain"])]
for number, (before, after) in enumerate(zip([None, *links], [*links, []], strict=True), 1):
    with DAG(f"{PREFIX}chain-{number}", schedule=before):
        note.override(outlets=after)()

with DAG(
    f"{PREFIX}upload", schedule=Asset(f"{PREFIX}upload", f"s3://{given['bucket']}/", watch=True)
):
    note()

watcher = AssetWatcher("probe", EventBridgeTrigger({"source": [given["bus"]]}, bus=given["bus"]))
with DAG(f"{PREFIX}event", schedule=Asset(f"{PREFIX}event", watchers=[watcher])):
    note()

if given["tick"]:
    tick = datetime.fromisoformat(given["tick"])
    since = tick - timedelta(days=1)
    with DAG(f"{PREFIX}tick", schedule=EventsTimetable([tick]), start_date=since, catchup=True):
        note()

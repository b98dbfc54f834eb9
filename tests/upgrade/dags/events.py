from datetime import UTC, datetime

from airflow.sdk import (
    DAG,
    Asset,
    DayWindow,
    PartitionedAssetTimetable,
    RollupMapper,
    StartOfDayMapper,
    task,
)

left, right, hours = Asset("left"), Asset("right"), Asset("hours")
by_day = RollupMapper(
    upstream_mapper=StartOfDayMapper(input_format="%Y-%m-%dT%H"), window=DayWindow()
)


@task
def seen(triggering_asset_events):
    events = [event for some in triggering_asset_events.values() for event in some]
    return sorted(event.extra["n"] for event in events)


with DAG("both", schedule=left & right):
    seen()

with DAG("rollup", schedule=PartitionedAssetTimetable(hours, default_partition_mapper=by_day)):
    seen()

with DAG("orders", schedule=Asset("orders")):
    seen()

with DAG("hourly", schedule="@hourly", start_date=datetime(2026, 3, 3, 1, tzinfo=UTC)):
    task(lambda: None, task_id="tick")()

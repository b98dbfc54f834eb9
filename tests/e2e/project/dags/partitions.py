from airflow.sdk import (
    DAG,
    Asset,
    AssetWatcher,
    DayWindow,
    PartitionedAssetTimetable,
    RollupMapper,
    StartOfDayMapper,
    task,
)

from tidegate import S3ObjectTrigger

files = S3ObjectTrigger("landing", "hourly/*.csv", partition_pattern=r"hourly/(.+)\.csv")
hours = Asset("hours", watchers=[AssetWatcher("hourly", files)])
by_day = RollupMapper(
    upstream_mapper=StartOfDayMapper(input_format="%Y-%m-%dT%H"), window=DayWindow()
)

with DAG("rollup", schedule=PartitionedAssetTimetable(hours, default_partition_mapper=by_day)):

    @task
    def versions(partition_key, triggering_asset_events):
        events = triggering_asset_events[hours]
        return {"day": partition_key, "hours": {e.partition_key: e.object_version for e in events}}

    versions()

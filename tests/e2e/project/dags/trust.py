from datetime import timedelta

from airflow.sdk import DAG, Asset, AssetAlias, Metadata, task

from tidegate import AssetTriggeredTimetable


def has_rows(event):
    return event.extra["rows"] > 0


@task
def count(triggering_asset_events):
    return sum(map(len, triggering_asset_events.values()))


with DAG("after_check", schedule=Asset("checked", checks=[has_rows])):
    count()

parts = Asset("parts", "s3://landing/parts/", watch=True)
with DAG("after_parts", schedule=AssetTriggeredTimetable(parts, quiet_period=timedelta(seconds=8))):
    count()

with DAG("was_paused", schedule=Asset("missed"), is_paused_upon_creation=True):
    count()

with DAG("after_reconcile", schedule=Asset("unheard", "s3://unheard/in/", watch=True)):
    count()

with DAG("guarded", schedule=Asset("ledger", publishers=["arn:aws:iam::*:role/erp"])):
    count()

exports = AssetAlias("exports")
with DAG("export"):

    @task(outlets=[exports])
    def write():
        yield Metadata(Asset("s3://elsewhere/march.csv"), {"rows": 3}, alias=exports)

    write()

with DAG("after_export", schedule=exports):

    @task(inlets=[exports])
    def read(inlet_events):
        return [[event.asset.uri, event.extra] for event in inlet_events[exports]]

    read()

from airflow.sdk import DAG, Asset, task


@task
def keys(triggering_asset_events):
    return [
        event.extra["payload"]["key"]
        for events in triggering_asset_events.values()
        for event in events
    ]


for name, uri, watch in [
    ("odd_keys", "s3://landing/odd/", True),
    ("neighbours", "s3://landing/sales", True),
    ("overwrites", "s3://landing/latest.csv", True),
    ("unwatched", "s3://landing/unwatched/", False),
    ("beside_unwatched", "s3://landing/beside/", True),
]:
    with DAG(name, schedule=Asset(name=name, uri=uri, watch=watch)):
        keys()

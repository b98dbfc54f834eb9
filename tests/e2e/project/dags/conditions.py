from airflow.sdk import DAG, Asset, task


@task
def sources(triggering_asset_events):
    return sorted(asset.name for asset in triggering_asset_events)


with DAG("needs_both", schedule=Asset("left") & Asset("right")):
    sources()

with DAG("pausable", schedule=Asset("pausable_input")):
    sources()

from airflow.providers.amazon.aws.triggers.sqs import SqsSensorTrigger
from airflow.sdk import DAG, Asset, AssetWatcher, task

from tidegate import EventBridgeTrigger


@task
def payload(triggering_asset_events):
    [[event]] = triggering_asset_events.values()
    return event.extra["payload"]


own_announcements = {"source": ["tidegate"], "detail": {"asset": {"name": ["echo"]}}}

for name, trigger in {
    "invoices": EventBridgeTrigger({"source": ["erp"], "detail": {"kind": ["invoice"]}}),
    "messages": SqsSensorTrigger(sqs_queue="inbox"),
    "echo": EventBridgeTrigger(own_announcements),
}.items():
    with DAG(f"on_{name}", schedule=Asset(name, watchers=[AssetWatcher("w", trigger)])):
        payload()

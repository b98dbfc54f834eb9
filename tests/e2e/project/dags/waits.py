import asyncio
from datetime import timedelta

from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.providers.standard.sensors.time_delta import WaitSensor
from airflow.sdk import DAG, Asset, BaseOperator
from airflow.triggers.base import BaseTrigger, TriggerEvent

from tidegate import bucket
from tidegate.sensors import AssetEventSensor, AwsSensor, EventBridgeSensor, SignalSensor

# No poll can come within a test.
NO_POLLING = {"poke_interval": 3600}
EARLIER = timedelta(hours=1)

with DAG("waits_pushed", default_args=NO_POLLING):
    S3KeySensor(task_id="key", bucket_key="s3://sales/waits/{{ run_id }}.csv")
    SignalSensor(task_id="signal", name="waits-{{ run_id }}", since=EARLIER)
    EventBridgeSensor(
        task_id="event",
        pattern={"source": ["waits"]},
        match={"detail": {"run": "{{ run_id }}"}},
        since=EARLIER,
    )
    AssetEventSensor(task_id="asset", asset=Asset("waits_orders"), since=EARLIER)
    ExternalTaskSensor(task_id="run", external_dag_id="waits_other", external_task_id="nap")

with DAG("waits_other"):
    WaitSensor(task_id="nap", time_to_wait=timedelta(seconds=2))

with DAG("waits_parent"):
    TriggerDagRunOperator(task_id="child", trigger_dag_id="waits_child", wait_for_completion=True)

with DAG("waits_child", default_args={"poke_interval": 2}):
    flag = {"Bucket": bucket("sales"), "Key": "polled/flag"}
    AwsSensor(task_id="waiter", service="s3", waiter="object_exists", arguments=flag)
    AwsSensor(
        task_id="call",
        service="s3",
        call="list_objects_v2",
        arguments={"Bucket": bucket("sales"), "Prefix": "polled/"},
        query="KeyCount",
        success=1,
    )

with DAG("waits_crowd"):
    SignalSensor.partial(task_id="parked", name="waits-crowd").expand(match=[{}] * 8)


class Greeting(BaseTrigger):
    def __init__(self, name):
        super().__init__()
        self.name = name

    def serialize(self):
        return f"{__name__}.Greeting", {"name": self.name}

    async def run(self):
        await asyncio.sleep(0.1)
        yield TriggerEvent(f"Hello, {self.name}")


class Greeter(BaseOperator):
    def execute(self, context):
        self.defer(trigger=Greeting("tide"), method_name="greeted", kwargs={"mark": "!"})

    def greeted(self, context, event, mark):
        return event + mark


with DAG("waits_own"):
    Greeter(task_id="greet")

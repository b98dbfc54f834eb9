import asyncio
from datetime import UTC, datetime, timedelta

from airflow.providers.standard.sensors.time_delta import WaitSensor
from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
from airflow.sdk import DAG, Asset, BaseOperator, task
from airflow.triggers.base import BaseTrigger, TriggerEvent

from tidegate.sensors import SignalSensor


class Greeting(BaseTrigger):
    def __init__(self, name):
        super().__init__()
        self.name = name

    def serialize(self):
        return f"{__name__}.Greeting", {"name": self.name}

    async def run(self):
        await asyncio.sleep(3600)
        yield TriggerEvent(f"Hello, {self.name}")


class Greeter(BaseOperator):
    def execute(self, context):
        self.defer(trigger=Greeting("tide"), method_name="greeted", kwargs={"mark": "!"})

    def greeted(self, context, event, mark):
        return event + mark


class Sleeper(BaseOperator):
    def execute(self, context):
        self.defer(trigger=TimeDeltaTrigger(timedelta(hours=1)), method_name="woken")

    def woken(self, context, event):
        return event.isoformat()


@task
def after(value):
    return value


with DAG("parked"):
    after(SignalSensor(task_id="wait", name="go").output)

with DAG("built_in_trigger"):
    after(Sleeper(task_id="wait").output)

with DAG("own_trigger"):
    after(Greeter(task_id="wait").output)

days = Asset("days")

# A backfill ignores the start date, and until then this has no live runs.
with DAG("daily", schedule="@daily", start_date=datetime(2100, 1, 1, tzinfo=UTC)):
    nap = WaitSensor(task_id="nap", time_to_wait=timedelta(minutes=10))
    nap >> task(lambda: None, task_id="publish", outlets=[days])()

with DAG("after_backfill", schedule=days):

    @task
    def dates(triggering_asset_events):
        events = triggering_asset_events[days]
        return sorted(event.source_dag_run.logical_date.date().isoformat() for event in events)

    dates()

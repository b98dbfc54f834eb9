"""A workshop's pipelines: what one needs to see in order to debug a task."""

from datetime import UTC, datetime, timedelta

import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk import (
    DAG,
    Asset,
    AssetAlias,
    BaseOperator,
    BaseOperatorLink,
    Param,
    TaskGroup,
    get_current_context,
    task,
)

from tidegate.sensors import SignalSensor

HOUR = timedelta(hours=1)
chairs = Asset("chairs", uri="s3://shop/chairs")
ore = Asset("ore")
ingots = Asset("ingots", freshness=HOUR)
nails = Asset("nails", freshness=HOUR)
timber = Asset("timber")


def step(task_id, **options):
    return task(lambda: None, task_id=task_id, **options)()


class Ticket(BaseOperatorLink):
    name = "Ticket"

    def get_link(self, operator, *, ti_key):
        return f"https://tickets.example.com/{ti_key.run_id}"


class Order(BaseOperator):
    operator_extra_links = (Ticket(),)

    def execute(self, context):
        return None


with DAG(
    "build_chairs",
    dag_display_name="Chairs, built",
    doc_md="## How to build\n\nSand **before** you paint.",
    params={"colour": "red"},
):

    @task(map_index_template="{{ wood }}")
    def saw(kind):
        get_current_context()["wood"] = kind
        return {"kind": kind, "length": 2.0}

    with TaskGroup("finish") as finish:
        paint = BashOperator(task_id="paint", bash_command="echo {{ params.colour }}")
        step("sand", task_display_name="Sand it down", pool="furnace") >> paint

    sawn = saw.expand(kind=["oak", "ash"])
    Order(task_id="order") >> sawn >> finish >> step("deliver", outlets=[chairs])

with DAG("dry_paint"):
    SignalSensor(task_id="wait", name="dry", timeout=2 * 3600) >> step("stack")

with DAG("glue"):

    @task(retries=1, retry_delay=3 * HOUR)
    def press():
        raise OSError("The clamp slipped")

    press()

with DAG("carve"):
    step("chisel", executor="bench")

with DAG("inspect"):
    verdict = HITLOperator(
        task_id="verdict",
        subject="May batch 7 ship?",
        body="It has **two** scratches.",
        options=["Ship", "Scrap"],
        response_timeout=47 * HOUR,
        params={"discount": Param(0, type="integer")},
    )
    task(lambda answer: print(answer["chosen_options"], answer["params_input"]), task_id="act")(
        verdict.output
    )

with DAG("mine_ore"):

    @task(outlets=[ore])
    def dig():
        raise OSError("The shaft is flooded")

    dig()

with DAG("smelt", schedule=ore):
    step("pour", outlets=[ingots])


def has_grains(event):
    return event.extra["grains"] > 0


with DAG("melt", schedule=Asset("sand", checks=[has_grains])):
    step("blow", outlets=[Asset("glass", freshness=HOUR)])

with DAG("forge"):

    @task(outlets=[AssetAlias("ironware")])
    def hammer(outlet_events, params):
        if params.get("cold"):
            raise OSError("The forge is cold")
        outlet_events[AssetAlias("ironware")].add(nails)

    hammer()

for name in ("build_shed", "build_fence"):
    with DAG(name, schedule=timber):
        step("nail", inlets=[nails])

with DAG("sweep", schedule="@daily", start_date=pendulum.datetime(2020, 1, 1, tz="Asia/Seoul")):
    step("floor")

with DAG("oil", schedule=timedelta(days=1), start_date=datetime(2020, 1, 1, 6, tzinfo=UTC)):
    step("tools")

with DAG(
    "quote",
    params={
        "price": Param(1.5, type="number", title="Price per chair"),
        "due": Param(type="string", format="date"),
        "remark": None,
    },
):
    task(lambda params: print(sorted(params.items())), task_id="write")()

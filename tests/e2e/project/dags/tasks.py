from datetime import date
from decimal import Decimal

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, Connection, Param, Variable, task


def say(words):
    return lambda context: print(words, context["ti"].task_id, context.get("exception"))


with DAG("calls_back", on_failure_callback=say("the run failed at")):

    @task(on_success_callback=say("well done,"))
    def fine():
        pass

    @task(on_failure_callback=say("too bad,"))
    def broken():
        raise ValueError("no rows today")

    fine() >> broken()

with DAG("templated", params={"rows": Param(10, type="integer"), "table": "sales"}):
    BashOperator(
        task_id="echo",
        bash_command="echo {{ macros.ds_add(ds, -1) }} {{ params.table }} {{ params.rows }}",
    )

with DAG("reads_secrets"):

    @task
    def read(region):
        database = Connection.get("warehouse")
        print("token:", Variable.get("partner"), "password:", database.password)
        return [region, database.host, len(database.password)]

    read("{{ var.json.places.region }}")

with DAG("large_values"):

    @task(multiple_outputs=True)
    def produce():
        # Past what Step Functions, DynamoDB and a reply of Lambda can each hold.
        return {"text": "é" * 4_000_000, "day": date(2026, 1, 31), "price": Decimal("0.10")}

    @task
    def consume(text, day, price):
        return [text.count("é"), repr(day), repr(price)]

    made = produce()
    consume(made["text"], made["day"], made["price"])

with DAG("mapped"):

    @task
    def square(number):
        return number**2

    numbers = task(lambda: [1, 2, 3], task_id="numbers")()
    task(lambda squares: list(squares), task_id="gather")(square.expand(number=numbers))

with DAG("triggers"):
    TriggerDagRunOperator(
        task_id="start", trigger_dag_id="triggered", conf={"from": "{{ run_id }}"}
    )

with DAG("triggered"):
    task(lambda dag_run: dag_run.conf, task_id="conf")()

from datetime import UTC, datetime

from airflow.sdk import DAG, task


def announce(context):
    print(f"Called back for {context['run_id']}")


with DAG("etl", on_success_callback=announce):

    @task
    def extract(ti):
        print("Extracted 3 rows")
        # Too long to lie in the table.
        ti.xcom_push("long", "tide" * 1100)
        return {"rows": 3, "at": datetime(2026, 3, 1, tzinfo=UTC)}

    @task
    def load(found, ti):
        return [found["rows"], found["at"].year, len(ti.xcom_pull("extract", key="long"))]

    load(extract())

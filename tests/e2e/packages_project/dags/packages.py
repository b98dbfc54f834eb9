import os
import time
from importlib import metadata
from pathlib import Path

import holidays
import pydantic
from airflow.sdk import DAG, task


def versions():
    print("pydantic is", pydantic.VERSION)
    return [str(pydantic.VERSION), metadata.version("croniter"), holidays.__version__]


with DAG("pins", schedule="0 3 * * *"):
    task(versions, task_id="on_lambda")()
    task(versions, task_id="in_a_container", executor="container")()

with DAG("large"):

    @task(executor="data")
    def total():
        import duckdb
        import pandas
        import psycopg2  # noqa: F401
        import pyarrow.parquet
        import scipy

        pyarrow.parquet.write_table(pyarrow.table(pandas.DataFrame({"n": [3, 4]})), "n.parquet")
        [(found,)] = duckdb.sql("SELECT sum(n) FROM 'n.parquet'").fetchall()
        files = Path(scipy.__file__).parents[1].rglob("*")
        return [found, sum(file.stat().st_size for file in files) // 2**20]

    total()

with DAG("virtualenv"):

    @task.virtualenv(requirements=["holidays==0.40"])
    def older():
        import holidays
        import pydantic

        return [holidays.__version__, str(pydantic.VERSION)]

    older()

with DAG("long"):

    @task(executor="brief")
    def work(ti):
        if "AWS_LAMBDA_FUNCTION_NAME" in os.environ:
            time.sleep(600)
        return ti.try_number

    work()

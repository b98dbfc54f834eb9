import io
import signal
import time

from airflow.sdk import DAG, task

import tidegate

with DAG("parquet"):

    @task
    def write():
        import boto3
        import pandas

        table = pandas.DataFrame({"region": ["Asia", "Europe", "Asia"], "amount": [1, 2, 3]})
        where = {"Bucket": tidegate.bucket("lake"), "Key": "sales.parquet"}
        boto3.client("s3").put_object(**where, Body=table.to_parquet())
        return where

    @task
    def total(where):
        import boto3
        import pandas

        content = boto3.client("s3").get_object(**where)["Body"].read()
        return pandas.read_parquet(io.BytesIO(content)).groupby("region").amount.sum().to_dict()

    total(write())

with DAG("too_slow", default_args={"executor": "brief"}):

    @task
    def interruptible():
        print("starting on the rows")
        time.sleep(600)

    @task
    def stuck():
        print("starting on the rows")
        # As deaf as a call into C that never returns.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        time.sleep(600)

    interruptible()
    stuck()

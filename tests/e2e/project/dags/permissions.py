import boto3
from airflow.sdk import DAG, Asset, task
from botocore.exceptions import ClientError

with DAG("makes_a_call"):

    @task(inlets=[Asset("s3://granted/in/")], outlets=[Asset("s3://granted/out/")])
    def call(dag_run):
        asked = dag_run.conf
        try:
            getattr(boto3.client(asked["service"]), asked["operation"])(**asked["arguments"])
        except ClientError as error:
            return error.response["Error"]["Code"]
        return "allowed"

    call()

from airflow.sdk import DAG, Connection, Variable, task

import tidegate

with DAG("settings_reader"):

    @task
    def read():
        print("greeting:", Variable.get("cli_greeting"), "key:", Variable.get("cli_api_key"))
        print("host:", Connection.get("cli_db").host)

    read()

with DAG("in_process"):

    @task
    def write(dag_run):
        import boto3

        boto3.client("s3").put_object(Bucket=tidegate.bucket("sales"), Key="from-run", Body=b"")
        raise ValueError(dag_run.conf["message"])

    write()

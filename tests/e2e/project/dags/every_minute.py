from airflow.sdk import DAG, task

with DAG("every_minute", schedule="* * * * *"):

    @task
    def tick(logical_date):
        return logical_date.isoformat()

    tick()

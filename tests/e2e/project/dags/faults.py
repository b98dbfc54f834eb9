from datetime import timedelta

from airflow.sdk import DAG, Asset, task

with DAG("stopped_asleep"):

    @task(retries=1, retry_delay=timedelta(seconds=8), outlets=[Asset("woke_up")])
    def second_time(ti):
        assert ti.try_number == 2

    second_time()

with DAG("behind_the_poison", schedule=Asset("after_poison")):

    @task
    def work():
        pass

    work()

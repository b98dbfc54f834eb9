import time

from airflow.sdk import DAG, Asset, task

with DAG("two_at_a_time", schedule=Asset("burst"), max_active_runs=2):

    @task
    def take_a_moment():
        began = time.time()
        time.sleep(0.2)
        return [began, time.time()]

    take_a_moment()

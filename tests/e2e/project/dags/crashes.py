import os
import signal
import time
from datetime import timedelta

from airflow.sdk import DAG, Asset, task

# Longer than the two seconds after which new lines of a log are stored.
LOG_STORED_SECONDS = 3.5
survived = Asset("survived")


def say(words):
    return lambda context: print(words)


with DAG("killed_once"):

    @task(retries=1, retry_delay=timedelta(0), outlets=[survived], on_retry_callback=say("again"))
    def work(ti, outlet_events):
        outlet_events[survived].extra = {"try": ti.try_number}
        print(f"halfway through try {ti.try_number}")
        if ti.try_number == 1:
            time.sleep(LOG_STORED_SECONDS)
            os.kill(os.getpid(), signal.SIGKILL)

    work()

with DAG("after_the_kill", schedule=survived):
    task(lambda: None, task_id="consume")()

with DAG("dies_in_the_pool"):
    task(lambda: os.kill(os.getpid(), signal.SIGKILL), task_id="die", pool="one_slot")()

for dag_id in ("pooled_left", "pooled_right"):
    with DAG(dag_id):

        @task(pool="one_slot")
        def hold():
            began = time.time()
            time.sleep(0.3)
            return [began, time.time()]

        hold.override(task_id="first")()
        hold.override(task_id="second")()

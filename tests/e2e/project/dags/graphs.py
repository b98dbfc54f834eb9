from datetime import timedelta

from airflow.sdk import DAG, task

with DAG("diamond"):

    @task
    def start():
        return 3

    @task
    def double(number):
        return 2 * number

    @task
    def square(number):
        return number**2

    @task
    def join(doubled, squared):
        return doubled + squared

    number = start()
    join(double(number), square(number))


with DAG("flaky"):

    @task(retries=1, retry_delay=timedelta(seconds=3))
    def second_time_lucky(ti):
        if ti.try_number == 1:
            raise ConnectionError("Not yet")
        return ti.try_number

    second_time_lucky()

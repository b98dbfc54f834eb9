"""Both are paused except during their test, since they tick every few seconds."""

import pendulum
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task
from airflow.timetables.base import DagRunInfo, DataInterval, Timetable

SECONDS = 3


class EveryThreeSeconds(Timetable):
    def infer_manual_data_interval(self, *, run_after):
        return DataInterval(run_after.subtract(seconds=SECONDS), run_after)

    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        last = last_automated_data_interval
        earliest = last.end if last else restriction.earliest
        start = pendulum.from_timestamp(-(-earliest.timestamp() // SECONDS) * SECONDS)
        if restriction.latest and start > restriction.latest:
            return None
        return DagRunInfo.interval(start, start.add(seconds=SECONDS))


with DAG("own_timetable", schedule=EveryThreeSeconds(), is_paused_upon_creation=True):

    @task
    def interval(data_interval_start, data_interval_end):
        return [data_interval_start.timestamp(), data_interval_end.timestamp()]

    interval()

with DAG("punctual", schedule="* * * * * */2", is_paused_upon_creation=True):
    EmptyOperator(task_id="tick")

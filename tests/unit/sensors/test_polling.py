import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.waiting_room import Room, dag_of, running
from tidegate import DAG, Asset, BaseSensorOperator, PokeReturnValue, task
from tidegate.sdk.exceptions import AirflowFailException
from tidegate.sensors import BashSensor, FileSensor, HttpSensor, PythonSensor
from tidegate.triggers import BaseTrigger, TriggerEvent


class Asking(BaseTrigger):
    def __init__(self, fault):
        self.fault = fault

    def serialize(self):
        return f"{__name__}.Asking", {"fault": self.fault}

    async def run(self):
        import asyncio

        while not ask(self.fault):
            await asyncio.sleep(30)
        yield TriggerEvent()


def ask(fault):
    if fault:
        raise ValueError("no answer")
    return False


class Never(BaseSensorOperator):
    def __init__(self, *, fault=False, **kwargs):
        super().__init__(**kwargs)
        self.fault = fault

    def poke(self, context):
        return ask(self.fault)

    def execute(self, context):
        if self.deferrable:
            self.defer(trigger=Asking(self.fault), method_name="poke")
        return super().execute(context)


MODES = pytest.mark.parametrize("mode", [{}, {"mode": "reschedule"}, {"deferrable": True}])


@MODES
@pytest.mark.parametrize(
    ("arguments", "state", "tries"),
    [
        ({}, "failed", 1),
        ({"soft_fail": True}, "skipped", 1),
        ({"never_fail": True}, "skipped", 1),
        ({"fault": True}, "failed", 3),
        ({"fault": True, "soft_fail": True}, "failed", 3),
        ({"fault": True, "never_fail": True}, "skipped", 1),
        ({"fault": True, "silent_fail": True}, "failed", 1),
    ],
)
def test_timeouts_faults_and_retries_mean_the_same_in_every_mode(mode, arguments, state, tries):
    room = running(Never, timeout=10, retries=2, retry_delay=1, **mode, **arguments)
    ended = room.after(minutes=1).task()
    assert (ended.state, ended.try_number) == (state, tries)
    if state == "failed" and tries == 1:
        assert "timed out after 10 s" in ended.error
        assert room.moments() == [0, 10]


def test_pauses_double_up_to_max_wait_and_the_last_poke_is_at_the_timeout():
    room = running(Never, poke_interval=10, exponential_backoff=True, max_wait=30, timeout=100)
    assert room.task().state == "up_for_reschedule"
    assert room.after(hours=1).moments() == [0, 10, 30, 60, 90, 100]


def test_execution_timeout_spans_the_pokes_of_mode_poke_and_is_retried():
    room = running(Never, execution_timeout=timedelta(seconds=90), retries=1, retry_delay=10)
    assert room.after(hours=1).moments() == [0, 60, 90, 100, 160, 190]
    assert room.task().state == "failed"


def test_a_sensor_keeps_its_xcoms_and_publishes_and_calls_back_once_at_its_end():
    calls = []
    with DAG("d") as dag:

        @task.sensor(
            outlets=[Asset("ready")],
            on_execute_callback=lambda _: calls.append("execute"),
            on_success_callback=lambda _: calls.append("success"),
        )
        def t(ti, task_reschedule_count):
            ti.xcom_push("seen", seen := [*ti.xcom_pull(key="seen", default=[]), "poke"])
            return PokeReturnValue(task_reschedule_count == 2, seen)

        t()
    room = Room(dag).start()
    assert room.result().emitted == []
    assert room.after(minutes=5).returned() == ["poke"] * 3
    assert (calls, len(room.result().emitted)) == (["execute", "success"], 1)


def test_soft_fail_skips_a_poke_that_gives_up():
    def give_up():
        raise AirflowFailException("gone")

    assert running(PythonSensor, python_callable=give_up, soft_fail=True).task().state == "skipped"


@pytest.mark.parametrize(
    ("code", "state"), [(0, "success"), (3, "up_for_reschedule"), (4, "failed")]
)
def test_a_command_s_exit_code_decides(code, state):
    room = running(BashSensor, bash_command=f"exit {code}", retry_exit_code=3, retries=1)
    assert room.task().state == state


def test_a_folder_counts_once_it_holds_a_file(tmp_path):
    (tmp_path / "2026-01-02").mkdir()
    room = running(FileSensor, filepath=f"{tmp_path}/{{{{ ds }}}}")
    assert room.task().waiting_for == f"the file {tmp_path}/2026-01-02, by polling"
    (tmp_path / "2026-01-02" / "a.csv").touch()
    assert room.after(minutes=1).task().state == "success"


def test_an_endpoint_is_polled_past_404_until_its_answer_passes_the_check(monkeypatch):
    answers, asked = [(404, b""), (200, b'{"day": null}'), (200, b'{"day": "2026-01-02"}')], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["Authorization"]))
            status, body = answers.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(
            "AIRFLOW_CONN_HTTP_DEFAULT", f"http://a:b@127.0.0.1:{server.server_port}"
        )
        room = running(
            HttpSensor,
            endpoint="jobs",
            request_params={"q": "a&b"},
            response_check=lambda response, ds: response.json()["day"] == ds,
        ).after(minutes=5)
        server.shutdown()
    assert room.task().state == "success"
    assert asked == [("/jobs?q=a%26b", "Basic YTpi")] * 3


def test_dag_test_polls_in_real_time():
    dag = dag_of(
        PythonSensor,
        python_callable=lambda task_reschedule_count: task_reschedule_count,
        timeout=0.1,
    )
    assert dag.test().state == "success"

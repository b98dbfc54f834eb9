from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.bench import NOON, Bench, release_of
from tidegate.model import codec
from tidegate.model.orders import CallbackOrder, callback_log_folder, log_folder

DAGS = """
from airflow.providers.standard.operators.latest_only import LatestOnlyOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator

class Say(BaseNotifier):
    template_fields = ("text",)
    def __init__(self, text):
        self.text = text
    def notify(self, context):
        print(self.text)

__import__("atexit").register(print, "the top level's handler")

CALLBACKS = {
    f"on_{name}_callback": [lambda context: 1 / 0, Say(name + ": {{ exception | default('') }}")]
    for name in ("success", "failure", "retry")
}
with DAG("called", on_failure_callback=Say("{{ ti.task_id }} ended it: {{ reason }}")):
    @task(**CALLBACKS)
    def work(params):
        assert params.get("fine"), "broken"
    work()

@single(pre_execute=lambda context: print("before"), post_execute=lambda c, r: print("after", r))
def hooked():
    return 7

@single(retry_policy=ExceptionRetryPolicy(rules=[
    RetryRule("builtins.KeyError", RetryAction.FAIL),
    RetryRule(LookupError, retry_delay=timedelta(seconds=9)),
]))
def policy(params):
    raise {"key": KeyError, "index": IndexError, "other": OSError}[params["kind"]]

@single(execution_timeout=timedelta(seconds=0.05))
def slow():
    while True:
        time.sleep(0.01)

def publish(context):
    raise RuntimeError("User: worker is not authorized to perform: sns:Publish")

@single(on_success_callback=publish)
def denied():
    pass

@single
def endless():
    time.sleep(600)

@single
def buffers():
    import atexit
    atexit.register(os.abort)
    atexit.register(print, "flushed")
    return 1

@single
def patches():
    import select, socket
    socket.socket = select.poll = None
    return Variable.get("none", "answered")

@single(on_failure_callback=Say("somebody is paged"))
def greedy():
    raise MemoryError

with DAG("slow_bash"):
    BashOperator(task_id="t", bash_command="sleep 600 | cat", execution_timeout=timedelta(0, 0.1))
with DAG("bash"):
    BashOperator(task_id="t", bash_command="echo $A $AIRFLOW_CTX_DAG_ID; exit {{ params.code }}",
                 env={"A": "{{ run_id }}"})
with DAG("decorated"):
    task.bash(lambda name: f"echo {name} {{{{ run_id }}}}", task_id="t")("a.sh")
with DAG("trigger"):
    TriggerDagRunOperator(task_id="t", trigger_dag_id="bash", conf={"from": "{{ run_id }}"},
                          logical_date="2026-01-31", skip_when_already_exists=True)
with DAG("latest", schedule="@yearly"):
    LatestOnlyOperator(task_id="gate") >> BashOperator(task_id="t", bash_command="true")
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return release_of(tmp_path_factory.mktemp("project"), DAGS)


@pytest.fixture
def bench(release):
    return Bench(release)


@pytest.mark.parametrize(
    ("fine", "try_number", "state", "said"),
    [
        (True, 1, "success", "success: "),
        (False, 1, "failed", "retry: broken"),
        (False, 2, "failed", "failure: broken"),
    ],
)
def test_one_kind_of_callback_runs_and_its_error_changes_nothing(
    bench, fine, try_number, state, said
):
    bench.start("called", conf={"fine": fine})
    assert bench.attempt("work", try_number=try_number, max_tries=2).state == state
    assert bench.log.count("ZeroDivisionError") == 1
    assert bench.log.splitlines()[-1] == said


def test_a_callback_that_aws_denies_logs_the_statement_to_add(bench):
    bench.run_dag("denied")
    assert '[[profiles.default.statements]]\nactions = ["sns:Publish"]' in bench.log


def order_callback(bench, **fields):
    run = bench.run
    names = {"dag_id": run.dag_id, "run_id": run.run_id, "code": run.code, "file": "dags.py"}
    bench.worker.handle(codec.to_plain(CallbackOrder(**names, **fields)))


def test_a_dags_callback_gets_the_failed_task_and_has_a_log_of_its_own(bench):
    bench.run_dag("called")
    order_callback(bench, state="failed", reason="task_failure")
    assert "work ended it: task_failure" in bench.read_log(callback_log_folder("called", "run1"))


def test_the_callback_of_a_crashed_try_is_logged_with_that_try(bench):
    bench.start("called")
    order_callback(bench, state="up_for_retry", reason="killed", attempt=bench.order("work"))
    assert "retry: killed" in bench.read_log(log_folder(bench.order("work")))


def test_a_tasks_own_exit_handlers_run_and_cannot_change_its_outcome(bench):
    assert bench.result("buffers") == 1
    assert "flushed" in bench.log and "top level" not in bench.log


def test_a_task_that_patches_sockets_still_reports(bench):
    assert bench.result("patches") == "answered"


def test_the_hooks_run_around_the_task(bench):
    bench.run_dag("hooked")
    assert "before\nafter 7\n" in bench.log


@pytest.mark.parametrize(
    ("kind", "retry", "delay"),
    [("key", False, None), ("index", True, timedelta(seconds=9)), ("other", True, None)],
)
def test_the_first_matching_rule_of_a_retry_policy_decides(bench, kind, retry, delay):
    outcome = bench.run_dag("policy", conf={"kind": kind})
    assert (outcome.state, outcome.retry, outcome.retry_delay) == ("failed", retry, delay)


@pytest.mark.parametrize("dag_id", ["slow", "slow_bash"])
def test_a_task_is_stopped_at_its_timeout_on_any_thread_and_may_be_retried(bench, dag_id):
    with ThreadPoolExecutor() as pool:
        outcomes = [bench.run_dag(dag_id), pool.submit(bench.run_dag, dag_id).result()]
    assert all("execution_timeout" in outcome.error and outcome.retry for outcome in outcomes)


def test_a_task_is_stopped_with_its_traceback_before_the_workers_deadline(bench):
    bench.run_dag("hooked")
    bench.start("endless")
    outcome = bench.attempt("endless", deadline=datetime.now(UTC) + timedelta(seconds=0.6))
    assert "worker's time is up" in outcome.error
    assert "time.sleep(600)" in bench.log


@pytest.mark.parametrize("movable", [True, False])
def test_a_try_that_moves_to_a_larger_worker_has_not_failed_for_its_callbacks(bench, movable):
    bench.start("greedy")
    assert bench.attempt("greedy", movable=movable).exhausted == "memory"
    assert ("somebody is paged" in bench.log) is not movable


def test_a_commands_exit_code_decides_and_its_last_line_is_passed_on(bench):
    assert bench.result("bash", conf={"code": 0}) == "run1 bash"
    assert bench.run_dag("bash", conf={"code": 99}).state == "skipped"
    assert "exit code 3" in bench.run_dag("bash", conf={"code": 3}).error


def test_the_command_that_a_function_returns_is_a_template(bench):
    assert bench.result("decorated") == "a.sh run1"


def test_a_run_to_trigger_is_part_of_the_outcome(bench):
    outcome = bench.run_dag("trigger")
    run = outcome.trigger
    assert (run.dag_id, run.conf, run.if_exists) == ("bash", {"from": "run1"}, "skip")
    assert run.run_id == "operator_triggered__2026-01-31T00:00:00+00:00"
    assert outcome.xcoms["trigger_run_id"].text == f'"{run.run_id}"'


@pytest.mark.parametrize(
    ("run_type", "year", "skipped"),
    [("scheduled", 2020, ("t",)), ("manual", 2020, ()), ("scheduled", 2200, ())],
)
def test_latest_only_skips_once_a_later_tick_is_due(bench, run_type, year, skipped):
    bench.start("latest", run_type=run_type, data_interval_end=NOON.replace(year, 1, 1, 0))
    outcome = bench.attempt("gate")
    assert (outcome.state, outcome.skip) == ("success", skipped)

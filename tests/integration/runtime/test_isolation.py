import io
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.bench import Bench, release_of
from tidegate import DAG, limits, task
from tidegate.model import codec
from tidegate.model.orders import Outcome, log_folder
from tidegate.model.runs import TaskInstance
from tidegate.ports import Put
from tidegate.runtime import ImportedDags
from tidegate.runtime.process.deaths import death_of
from tidegate.runtime.process.forks import Exit

DAGS = """
import asyncio, ctypes, json, multiprocessing, shutil, tempfile, threading
from pathlib import Path

os.environ["FROM_IMPORT"] = "kept"
IMPORTED_BY = os.getpid()
SEEN = []
# As in a real worker: this one is forked from a process in which other tests have used asyncio.
asyncio.set_event_loop_policy(None)

@single
def untidy():
    open("left.txt", "w").close()
    os.environ["LEFT"] = "1"
    sys.path.append("/left")
    SEEN.append(1)
    asyncio.run(asyncio.sleep(0))
    multiprocessing.set_start_method("spawn")
    logging.disable()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=time.sleep, args=[600]).start()
    time.monotonic = None
    child = subprocess.Popen(["sleep", "600"], env={"PATH": os.defpath}).pid
    orphan = subprocess.getoutput("setsid env -i sleep 600 >/dev/null 2>&1 & echo $!")
    return [os.getcwd(), tempfile.mkstemp()[1], child, int(orphan)]

@single
def observer():
    logging.info("heard")
    multiprocessing.set_start_method("fork")
    asyncio.get_event_loop_policy().get_event_loop()
    return [
        os.listdir(), os.environ.get("LEFT"), os.environ.get("FROM_IMPORT"), "/left" in sys.path,
        SEEN, signal.getsignal(signal.SIGTERM) == signal.SIG_IGN, bool(time.monotonic),
        [each.name for each in threading.enumerate()],
    ]

@single
def importer():
    return IMPORTED_BY

@single
def clears_tmp():
    shutil.rmtree(os.environ["AIRFLOW_HOME"])

@single
def reads_a_file():
    return (Path(__file__).parent / "data.txt").read_text()

@single(on_success_callback=lambda context: print("called back"))
def forks():
    for ending in (lambda: sys.exit(3), lambda: 1 / 0, lambda: "the child's"):
        if os.fork() == 0:
            return ending()
        SEEN.append(os.waitstatus_to_exitcode(os.wait()[1]))
    return SEEN

def double(number):
    return number * 2

@single
def pool():
    with multiprocessing.get_context("spawn").Pool(1) as workers:
        return workers.map(double, [1, 2])

@single
def noisy():
    print("one")
    os.system("echo two; echo three >&2")
    print("four", end="")

@single
def floods():
    print("start")
    print(f"{'x' * 999}\\n" * 37_000, "end")

@single
def dies(params):
    mask_secret("hunter2")
    print("the password is hunter2")
    eval(params["how"])

@single(execution_timeout=timedelta(seconds=0.05))
def in_c():
    sum(range(10**13))

@single
def in_c_for_ever():
    sum(range(10**13))

class Job(BaseOperator):
    def execute(self, context):
        print("began")
        time.sleep(600)
    def on_kill(self):
        print("on_kill")

with DAG("job"):
    Job(task_id="t", on_failure_callback=lambda context: print("called back"))
"""
PATCHES = """
import json
from airflow.sdk import DAG, task
json.patched = True
with DAG("patches"):
    task(lambda: json.patched, task_id="t")()
"""
HOLDS = """
import json, os
from concurrent.futures import ThreadPoolExecutor
from airflow.sdk import DAG, task
pool = ThreadPoolExecutor(1)
pool.submit(int).result()
with DAG("holds_a_thread"):
    task(lambda: pool.submit(hasattr, json, "patched").result(), task_id="t")()
"""
OPENS = """\
from airflow.sdk import DAG, task
source = open(__file__)
with DAG("holds_a_file"):
    task(lambda: len(source.read()), task_id="t")()
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    files = {"data.txt": "shipped", "patches.py": PATCHES, "holds.py": HOLDS, "opens.py": OPENS}
    source = "from tidegate.sdk.secrets.lookup import mask_secret" + DAGS
    return release_of(tmp_path_factory.mktemp("project"), source, files)


@pytest.fixture(scope="module")
def bench(release):
    return Bench(release, look_seconds=0.05)


def is_running(pid):
    process = Path(f"/proc/{pid}/cmdline")
    return process.exists() and bool(process.read_bytes())


def test_nothing_that_a_task_leaves_reaches_the_next(bench):
    folder, temporary, *processes = bench.result("untidy")
    assert not any(map(is_running, processes))
    assert not Path(folder).exists() and not Path(temporary).exists()
    assert bench.result("observer") == [[], None, "kept", False, [], False, True, ["MainThread"]]
    assert "heard" in bench.log
    assert "FROM_IMPORT" not in os.environ


def test_a_log_begins_with_its_own_first_line_on_a_warm_worker(bench):
    bench.result("observer")
    bench.result("observer")
    assert bench.log.startswith("[")
    assert bench.log.count("heard") == 1


def test_a_file_is_imported_once_and_not_by_the_worker(bench):
    assert bench.result("importer") == bench.result("importer") != os.getpid()


def test_what_one_file_does_on_import_reaches_no_other(bench):
    assert bench.result("patches") is True
    assert bench.result("holds_a_thread") is False


def test_a_file_that_keeps_a_thread_or_a_file_is_imported_for_each_try(bench):
    assert [bench.result("holds_a_thread") for _ in range(2)] == [False, False]
    assert bench.result("holds_a_file") == len(OPENS)
    assert "Each try imports opens.py anew, since it leaves a file" in bench.log
    assert bench.result("holds_a_file") == len(OPENS)


def test_code_that_a_task_removes_is_back_for_the_next(bench):
    assert bench.run_dag("clears_tmp").state == "success"
    assert bench.result("reads_a_file") == "shipped"


def test_a_forked_child_ends_where_it_leaves_the_task_and_answers_nothing(bench):
    assert bench.result("forks") == [3, 1, 0]
    assert bench.log.count("called back") == 1
    assert bench.result("reads_a_file") == "shipped"


def test_a_spawned_pool_can_call_a_function_of_the_dag_file(bench):
    assert bench.result("pool") == [2, 4]


@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ("os._exit(0)", "exited with status 0"),
        ("ctypes.string_at(0)", "crashed in C code, with SIGSEGV"),
        ("os.kill(os.getpid(), signal.SIGTERM)", "killed by SIGTERM"),
        ("os.killpg(0, signal.SIGKILL)", "killed by SIGKILL"),
        ("os.kill(os.getppid(), signal.SIGKILL) or time.sleep(600)", "killed by SIGKILL"),
    ],
)
def test_a_process_that_dies_fails_its_try_with_the_reason_and_a_masked_log(bench, how, reason):
    outcome = bench.run_dag("dies", conf={"how": how})
    assert (outcome.state, outcome.died, outcome.retry) == ("failed", True, True)
    assert reason in outcome.error and outcome.error in bench.log
    assert "the password is ***" in bench.log
    assert ("in dies" in bench.log) == ("SIGSEGV" in reason)
    assert bench.result("reads_a_file") == "shipped"


def test_lack_of_memory_is_named(bench):
    assert bench.run_dag("dies", conf={"how": "bytearray(2**60)"}).exhausted == "memory"
    killed = Exit(-9, 900 * limits.MIB)
    for known in ({"memory": 1024 * limits.MIB}, {"killed_for_memory": True}):
        death = death_of(killed, **{"memory": None, "killed_for_memory": False} | known)
        assert death.exhausted == "memory" and "killed at 900 MiB" in death.reason
    assert death_of(killed, memory=4096 * limits.MIB, killed_for_memory=False).exhausted is None


def test_a_timeout_stops_c_code_and_shows_where_it_was(bench):
    outcome = bench.run_dag("in_c")
    assert "execution_timeout" in outcome.error and outcome.died and not outcome.exhausted
    assert "in in_c" in bench.log


def test_the_workers_deadline_stops_c_code(bench):
    bench.start("in_c_for_ever")
    outcome = bench.attempt("in_c_for_ever", deadline=datetime.now(UTC) + timedelta(seconds=0.5))
    assert (outcome.exhausted, outcome.died) == ("time", True)


def test_a_try_that_is_no_longer_awaited_is_stopped_with_on_kill_and_no_callback(bench):
    run = bench.start("job")
    order = bench.order("t")

    def mark_once_it_has_begun():
        # The log is stored while the task still runs.
        if "began" in bench.read_log(log_folder(order)):
            record = TaskInstance(dag_id="job", run_id=run.run_id, task_id="t", state="failed")
            bench.store.apply(Put(record))
        return True

    reply = bench.worker.handle(codec.to_plain(order), wanted=mark_once_it_has_begun)
    outcome, log = codec.from_plain(Outcome, reply), bench.read_log(log_folder(order))
    assert outcome.answers == order.name and "cancelled, cleared or marked" in outcome.error
    assert "on_kill" in log and "called back" not in log


def test_the_output_of_child_processes_is_logged_in_order_with_one_request(bench):
    bench.run_dag("noisy")
    assert "one\ntwo\nthree\nfour" in bench.log
    assert len(list(bench.blobs.keys(log_folder(bench.order("noisy"))))) == 1


def test_a_log_past_the_limit_keeps_its_start_and_its_end(bench):
    bench.run_dag("floods")
    assert "\nstart\n" in bench.log and " end\n" in bench.log and "left out here" in bench.log
    assert len(bench.log) < limits.LOG_BYTES + 2 * limits.LOG_TAIL_BYTES


def test_an_imported_dag_runs_with_its_output_on_the_terminal_too(release):
    with DAG("noisy") as dag:
        task(lambda: print("from", os.getpid()), task_id="noisy")()
    terminal = io.StringIO()
    bench = Bench(release, dags=ImportedDags([dag]), terminal=terminal)
    bench.run_dag("noisy")
    assert f"from {os.getpid()}" in bench.log
    assert terminal.getvalue() == bench.log


PROGRAM = """
import asyncio, multiprocessing, sys
from tidegate import DAG, task
from tidegate.operators import BashOperator
from tidegate.testing import Simulation

def old_style(): asyncio.get_event_loop_policy().get_event_loop()
def new_style(): asyncio.run(asyncio.sleep(0))
def start_method(): multiprocessing.set_start_method("spawn")
SEEN = []
def watched(): SEEN.append("ran")

def simulate(*functions):
    dags = {}
    for function in set(functions):
        with DAG(function.__name__) as dags[function]:
            task(function, task_id="t")()
    simulation = Simulation(dags.values(), run_tasks=True)
    return [simulation.trigger(function.__name__).state for function in functions]

assert simulate(new_style, old_style, start_method, start_method) == ["success"] * 4
assert simulate(watched) == ["success"] and SEEN == ["ran"]
with DAG("killed") as dag:
    command = f"sleep 600 & echo $$ $! > {sys.argv[1]}; kill -9 $WORKER; wait"
    BashOperator(task_id="t", bash_command=command, env={"WORKER": __import__("os").getpid()})
Simulation(dag, run_tasks=True).trigger("killed")
"""


def test_a_simulation_isolates_tasks_that_it_does_not_watch_and_none_outlives_it(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, tmp_path / "program.py", tmp_path / "pids"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == -9, done.stderr
    pids, patience = (tmp_path / "pids").read_text().split(), time.monotonic() + 30
    while any(map(is_running, pids)) and time.monotonic() < patience:
        time.sleep(0.02)
    assert len(pids) == 2 and not any(map(is_running, pids))

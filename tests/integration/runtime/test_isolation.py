import io
import os
from pathlib import Path

import pytest

from tests.support.bench import Bench, release_of
from tidegate import DAG, limits, task
from tidegate.clock import SystemClock
from tidegate.memory.store import MemoryBlobs
from tidegate.runtime import ImportedDags
from tidegate.runtime.process.log import captured_log

DAGS = """
os.environ["FROM_IMPORT"] = "kept"

@single
def untidy():
    open("left.txt", "w").close()
    os.environ["LEFT"] = "1"
    sys.path.append("/left")
    logging.getLogger("mine").addHandler(logging.StreamHandler())
    logging.disable()
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    signal.alarm(600)
    child = subprocess.Popen(["sleep", "600"], env={"PATH": os.defpath}).pid
    orphan = subprocess.getoutput("sleep 600 >/dev/null 2>&1 & echo $!")
    return [os.getcwd(), child, int(orphan)]

@single
def observer():
    logging.info("heard")
    return [
        os.listdir(), os.environ.get("LEFT"), os.environ.get("FROM_IMPORT"), "/left" in sys.path,
        len(logging.getLogger("mine").handlers), signal.alarm(0),
        signal.getsignal(signal.SIGUSR1) == signal.SIG_IGN,
    ]

@single
def noisy():
    print("one")
    os.system("echo two; echo three >&2")
    print("four", end="")
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return release_of(tmp_path_factory.mktemp("project"), DAGS)


def test_nothing_that_a_task_leaves_reaches_the_next(release):
    bench = Bench(release)
    folder, *processes = bench.result("untidy")
    assert bench.result("observer") == [[], None, "kept", False, 0, 0, False]
    assert "heard" in bench.log
    assert not Path(folder).exists()
    assert "FROM_IMPORT" not in os.environ
    for process in (Path(f"/proc/{pid}/cmdline") for pid in processes):
        assert not process.exists() or not process.read_bytes()


def test_the_output_of_child_processes_is_logged_in_order_with_one_request(release):
    bench = Bench(release)
    bench.run_dag("noisy")
    assert "one\ntwo\nthree\nfour" in bench.log
    assert len(list(bench.blobs.keys("logs/"))) == 1


def test_a_log_is_stored_while_the_task_still_runs():
    blobs, clock = MemoryBlobs(), SystemClock()
    with captured_log(blobs, "log/", clock):
        print("so far")
        for _ in range(600):
            if stored := [blobs.get(key) for key in blobs.keys("log/")]:
                break
            clock.sleep(0.05)
    assert stored == [b"so far\n"]


def test_a_log_past_the_limit_keeps_its_start_and_its_end():
    blobs = MemoryBlobs()
    with captured_log(blobs, "log/", SystemClock()):
        print("start")
        print(f"{'x' * 999}\n" * (limits.LOG_BYTES // 900), "end")
    log = b"".join(map(blobs.get, blobs.keys("log/")))
    assert log.startswith(b"start\n") and log.endswith(b" end\n") and b"left out here" in log
    assert len(log) < limits.LOG_BYTES + 2 * limits.LOG_TAIL_BYTES


def test_an_imported_dag_runs_with_its_output_on_the_terminal_too(release):
    with DAG("noisy") as dag:
        task(lambda: print("from this process"), task_id="noisy")()
    terminal = io.StringIO()
    bench = Bench(release, dags=ImportedDags([dag]), terminal=terminal)
    bench.run_dag("noisy")
    assert "from this process" in bench.log
    assert terminal.getvalue() == bench.log

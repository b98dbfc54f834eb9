"""Follows docs/migrating.md with a real Airflow and `tidegate dev`, and counts each tick's runs.

    python -m benchmarks.cut_over PATH/TO/bin/airflow

Both read one folder. Airflow 2 or 3 runs on SQLite, and listens on loopback alone.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

TIDEGATE = str(Path(sys.executable).with_name("tidegate"))
PATIENCE_SECONDS = 900
# Each DAG's schedule, its catchup, and the seconds between its ticks.
DAGS = {
    "cron_catchup": ('"*/4 * * * *"', True, 240),
    "cron_latest": ('"*/5 * * * *"', False, 300),
    "step": ("timedelta(seconds=250)", True, 250),
    "once": ('"@once"', False, None),
}
SOURCE = """
from datetime import datetime, timedelta
from airflow import DAG
from airflow.decorators import task

def note(dag, logical_date):
    system = "tidegate" if type(dag).__module__.startswith("tidegate") else "airflow"
    with open({ledger!r}, "a") as ledger:
        print(dag.dag_id, logical_date.isoformat(), system, file=ledger)
"""
ONE_DAG = """
with DAG({0!r}, schedule={1}, catchup={2}, start_date=datetime.fromisoformat({3!r})):
    task(note)()
"""


class Trial:
    def __init__(self, airflow: str, home: Path) -> None:
        self.airflow, self.home, self.ledger = airflow, home, home / "ledger"
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        options = {
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__PARALLELISM": "2",
            "CORE__FERNET_KEY": "",
            "CORE__HOSTNAME_CALLABLE": "socket.gethostname",
            "CORE__DAGBAG_IMPORT_TIMEOUT": "300",
            "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
            "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "5",
            "API__HOST": "127.0.0.1",
            "API__PORT": str(port),
        }
        self.environment = os.environ | {f"AIRFLOW__{key}": text for key, text in options.items()}
        self.environment |= {
            "AIRFLOW_HOME": str(home),
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
            "PATH": f"{Path(airflow).parent}{os.pathsep}{os.environ['PATH']}",
        }
        self.major = self.run(airflow, "version").strip().splitlines()[-1][0]

    def write_home(self) -> None:
        start = (datetime.now(UTC) - timedelta(minutes=7)).replace(microsecond=0).isoformat()
        dags = (ONE_DAG.format(name, *given[:2], start) for name, given in DAGS.items())
        (self.home / "dags").mkdir()
        source = SOURCE.format(ledger=str(self.ledger)) + "".join(dags)
        (self.home / "dags/ticks.py").write_text(source)
        (self.home / "tidegate.toml").write_text(
            f'stack = "cut-over"\nschedule_semantics = "airflow{self.major}"\nstart_paused = true\n'
        )
        self.ledger.touch()

    def run(self, *command: str, piped: str = "") -> str:
        environment = self.environment if command[0] == self.airflow else None
        return subprocess.run(
            command, input=piped, env=environment, cwd=self.home, text=True, check=True,
            stdout=subprocess.PIPE,
        ).stdout  # fmt: skip

    @contextmanager
    def running(self, *command: str) -> Iterator[None]:
        environment = self.environment if command[0] == self.airflow else None
        with (self.home / f"{command[1]}.log").open("w") as log:
            process = subprocess.Popen(
                command, env=environment, cwd=self.home, stdout=log, stderr=log,
                start_new_session=True,
            )  # fmt: skip
        try:
            yield
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def ticks(self, dag_id: str) -> list[tuple[datetime, str]]:
        rows = (line.split() for line in self.ledger.read_text().splitlines())
        return sorted((datetime.fromisoformat(at), by) for name, at, by in rows if name == dag_id)

    def wait_for_runs(self, system: str, dag_ids: list[str]) -> None:
        until(lambda: all(any(by == system for _, by in self.ticks(each)) for each in dag_ids))

    def move(self, dag_id: str) -> bool:
        """The guide's steps for one DAG. False if a run was active, and Airflow has it again."""
        self.run(self.airflow, "dags", "pause", dag_id)
        named = ("-d", dag_id) if self.major == "2" else (dag_id,)
        runs = self.run(self.airflow, "dags", "list-runs", *named, "-o", "json")
        (self.home / f"{dag_id}.runs").write_text(runs)
        try:
            print(self.run(TIDEGATE, "dags", "take-over", dag_id, "--runs", "-", piped=runs))
        except subprocess.CalledProcessError:
            self.run(self.airflow, "dags", "unpause", dag_id)
            return False
        return True

    def copy_settings(self) -> None:
        self.run(self.airflow, "variables", "set", "tables", '["a", "b"]')
        self.run(self.airflow, "connections", "add", "db", "--conn-uri", "postgres://me:p%40ss@h/d")
        for kind, file in (("variables", "v.json"), ("connections", "c.json")):
            self.run(self.airflow, kind, "export", file)
            print(self.run(TIDEGATE, kind, "import", file))
        assert json.loads(self.run(TIDEGATE, "variables", "get", "tables")) == ["a", "b"]
        assert "p@ss" in self.run(TIDEGATE, "connections", "get", "db", "--reveal")


def until(done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(2)


def follow_the_guide(trial: Trial) -> None:
    airflow = trial.airflow
    trial.write_home()
    trial.run(airflow, "db", "migrate")
    trial.run(airflow, "dags", "reserialize")
    trial.run(airflow, "dags", "unpause", "--treat-dag-id-as-regex", "--yes", ".*")
    with ExitStack() as running:
        running.enter_context(trial.running(TIDEGATE, "dev", "--port", "0", "--no-sweep"))
        with ExitStack() as old:
            if trial.major == "3":
                old.enter_context(trial.running(airflow, "api-server"))
                old.enter_context(trial.running(airflow, "dag-processor"))
                until(lambda: "startup complete" in (trial.home / "api-server.log").read_text())
            old.enter_context(trial.running(airflow, "scheduler", "--skip-serve-logs"))
            until((trial.home / ".tidegate/dev.json").exists)
            trial.copy_settings()
            trial.wait_for_runs("airflow", [*DAGS])
            for dag_id in DAGS:
                until(lambda dag_id=dag_id: trial.move(dag_id))  # type: ignore[misc]
            trial.wait_for_runs("tidegate", [name for name, given in DAGS.items() if given[2]])


def main(airflow: str) -> int:
    trial = Trial(airflow, Path(tempfile.mkdtemp(prefix="cut-over-")))
    print(f"Airflow {trial.major} and Tidegate on {trial.home}", flush=True)
    follow_the_guide(trial)
    wrong = 0
    for dag_id, (_, _, seconds) in DAGS.items():
        ticks = trial.ticks(dag_id)
        gaps = [(later - earlier).total_seconds() for (earlier, _), (later, _) in pairwise(ticks)]
        wrong += sum(gap != seconds for gap in gaps)
        print(dag_id, *(f"{at:%H:%M:%S} {by}" for at, by in ticks), sep=" | ")
    print(f"{wrong} ticks were lost or doubled.")
    return wrong


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

"""What a stack costs, from counted requests times us-east-1 list prices, with no free tier.

.venv/bin/python -m benchmarks.cost
"""

import io
import tempfile
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.meter import MeteredBlobs, MeteredMachine, MeteredStore
from tidegate.control.jobs.registration import register
from tidegate.control.jobs.sweep import sweep
from tidegate.control.runs import runs
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.runtime import Worker
from tidegate.testing.deployment import of_project

PRICES = {
    "state transitions": 0.025 / 1_000,
    "invocations": 0.20 / 1e6,
    "GB-seconds": 0.0000133334,
    "write units": 0.625 / 1e6,
    "read units": 0.125 / 1e6,
    "S3 writes": 0.005 / 1_000,
    "S3 reads": 0.0004 / 1_000,
    "announcements": 1 / 1e6,
    "schedule firings": 1 / 1e6,
    "log bytes": 0.50 / 2**30,
    "alarms": 0.10,
    "GB-months stored": 0.25 + 0.20,
}
# These cannot be counted off AWS. Each is meant to err on the dear side.
CONTROL_GB_SECONDS = 1 * 0.2
COLD_SWEEP_GB_SECONDS = 1 * 1.5
LOG_BYTES_PER_INVOCATION = 1_000
TASK_GB_SECONDS = 0.5 * (1 + 0.2)
SWEEPS_PER_MONTH = 12 * 24 * 31
ALARMS = 6

DAGS = """
from airflow.sdk import DAG, Asset, task

for name, length in [("short", 10), ("long", 1010)]:
    with DAG(name):
        value = 0
        for number in range(length):
            value = task(lambda value: value + 1, task_id=f"task_{number}")(value)

with DAG("producer"):
    task(lambda: print("@body"), task_id="produce", outlets=[Asset("made")])()

with DAG("consumer", schedule=Asset("made")):
    task(lambda: print("@body"), task_id="consume")()
"""


class BodyMarks(io.StringIO):
    """Notes among the calls when a task's body runs."""

    def __init__(self, calls):
        super().__init__()
        self._calls = calls

    def write(self, text):
        self._calls += ["body"] * text.count("@body")
        return len(text)


class MeteredStack(MemoryStack):
    def __init__(self, project):
        (project / "dags").mkdir()
        (project / "dags" / "dags.py").write_text(DAGS)
        deployment = of_project(project)
        store, clock = MeteredStore(), VirtualClock(datetime(2026, 1, 1, tzinfo=UTC))
        super().__init__(clock, self._work, store, MeteredBlobs(store))
        self.used, self.calls = store.used, store.calls
        self._worker = Worker(
            store,
            self.services.blobs,
            clock,
            dags=deployment.source,
            terminal=BodyMarks(store.calls),
        )
        self.services = replace(self.services, executions=MeteredMachine(self.machine, self.calls))
        register(self.services, deployment.release)
        self.settle()

    def _invoked(self, gb_seconds):
        self.calls.append("invocation")
        self.used.update(
            {"invocations": 1, "GB-seconds": gb_seconds, "log bytes": LOG_BYTES_PER_INVOCATION}
        )

    def _work(self, order):
        self._invoked(TASK_GB_SECONDS)
        return self._worker.handle(order)

    def _runner(self, state):
        self._invoked(CONTROL_GB_SECONDS)
        # Advance, Choose and the state that is chosen. Storing a token is part of that last one.
        self.used["state transitions"] += 0 if "token" in state else 3
        return super()._runner(state)

    def step(self):
        if self.store.stream:
            self._invoked(CONTROL_GB_SECONDS)
        return super().step()

    def usage_of(self, act):
        self.used.clear()
        executions, announced = len(self.machine.statuses), len(self.bus.announced)
        act()
        self.settle()
        # AWS counts an execution's start and its end as transitions too.
        self.used["state transitions"] += 2 * (len(self.machine.statuses) - executions)
        self.used["announcements"] += len(self.bus.announced) - announced
        return self.used.copy()

    def usage_of_run(self, dag_id):
        self.clock.sleep(1)
        return self.usage_of(lambda: runs.trigger(self.services, dag_id, runs.RunRequest()))


def dollars(usage):
    return sum(usage[name] * price for name, price in PRICES.items())


def further_tasks(stack):
    """A chain of 1,010 tasks, less a chain of 10."""
    return stack.usage_of_run("long") - stack.usage_of_run("short")


def idle_month(stack):
    one_sweep = stack.usage_of(lambda: sweep(stack.services))
    one_sweep.update({"invocations": 1, "schedule firings": 1, "S3 reads": 1})
    one_sweep.update({"GB-seconds": COLD_SWEEP_GB_SECONDS, "log bytes": LOG_BYTES_PER_INVOCATION})
    month = Counter({name: count * SWEEPS_PER_MONTH for name, count in one_sweep.items()})
    return month + Counter({"alarms": ALARMS, "GB-months stored": 0.1})


def calls_on_the_path(stack):
    """The calls that follow one another from a producer's return to its consumer's start."""
    stack.calls.clear()
    stack.usage_of_run("producer")
    between = " ".join(stack.calls).split("body")[1]
    worker, runner, scheduler, *_, next_runner, next_worker = map(
        str.split, between.split("invocation")
    )
    # What the scheduler does after starting the run holds nothing up.
    scheduler = scheduler[: scheduler.index("StartExecution") + 1]
    return [*worker, *runner, *scheduler, *next_runner, *next_worker]


def show(title, usage):
    print(f"\n{title}: ${dollars(usage):.5f}")
    for name, price in PRICES.items():
        if usage[name]:
            print(f"  {usage[name]:>12,.1f} {name:<18} ${usage[name] * price:.5f}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        stack = MeteredStack(Path(folder))
        stack.usage_of_run("producer")
        show("An idle month", idle_month(stack))
        show("Each further 1,000 one-second, 512 MB tasks in a chain", further_tasks(stack))
        show("A one-task producer and its one-task consumer", stack.usage_of_run("producer"))
        calls = calls_on_the_path(stack)
        print(f"\n{len(calls)} calls from a producer's return to its consumer's start:", *calls)


if __name__ == "__main__":
    main()

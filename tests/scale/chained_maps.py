"""Maps over the results of a mapped task, run on a stack in memory that counts what is read."""

from collections import Counter
from datetime import UTC, datetime
from io import StringIO

from benchmarks.meter import MeteredStore
from tidegate import DAG, task, task_group
from tidegate.control.jobs.registration import register
from tidegate.control.runs import runs
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.model.runs import Run, TaskInstance
from tidegate.runtime import Worker
from tidegate.testing.deployment import of_dags


@task
def copy(number, leave_out=None):
    return None if number == leave_out else number


@task
def use(first, second=None):
    return first


@task_group
def each(first):
    use(copy(first))


def copies(size, **fixed):
    return copy.partial(**fixed).expand(number=list(range(size)))


# Each is given the number of instances that its last task is to have.
SHAPES = {
    "plain": lambda size: use.expand(first=copies(size)),
    "one returns None": lambda size: use.expand(first=copies(size + 1, leave_out=1)),
    "a second argument": lambda size: use.expand(second=["a", "b"], first=copies(size // 2)),
    "zip": lambda size: use.expand(first=copies(size).zip(copies(size))),
    "concat": lambda size: use.expand(first=copies(size // 2).concat(copies(size // 2))),
    "map": lambda size: use.expand(first=copies(size).map(str)),
    "a mapped group": lambda size: each.expand(first=copies(size)),
}


def used_by_a_run(shape: str, size: int) -> Counter:
    with DAG("d") as dag:
        SHAPES[shape](size)
    deployment, store = of_dags([dag]), MeteredStore()
    clock = VirtualClock(datetime(2026, 1, 1, tzinfo=UTC))
    stack = MemoryStack(clock, lambda order: worker.handle(order), store)
    worker = Worker(store, stack.services.blobs, clock, dags=deployment.source, terminal=StringIO())
    register(stack.services, deployment.release)
    stack.settle()
    store.used.clear()

    runs.trigger(stack.services, "d", runs.RunRequest())
    stack.settle()

    records = store.records.values()
    assert [each.state for each in records if isinstance(each, Run)] == ["success"]
    instances = (each for each in records if isinstance(each, TaskInstance))
    assert sum(each.task_id.endswith("use") for each in instances) == size
    return store.used

"""The real loader, scheduler and worker, on a stack in memory that counts what is read."""

import io
from datetime import UTC, datetime

import pytest

from tests.scale.shapes import FULL_SIZES, HISTORY_EVENTS, write_project
from tidegate.control.jobs.registration import register
from tidegate.control.runs import runs
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.memory.store import MemoryStore
from tidegate.model.runs import Run, TaskInstance
from tidegate.runtime import Worker
from tidegate.testing.deployment import of_project

pytestmark = pytest.mark.slow

# A step that invokes a worker takes 12. benchmarks/large_runs.py measures a real history.
EVENTS_PER_STEP = 12
SMALLER_BY = 10


class CountingStore(MemoryStore):
    """Counts items as DynamoDB charges for them: also those not found, and all of a page."""

    reads = 0

    def get(self, key):
        self.reads += 1
        return super().get(key)

    def get_many(self, keys):
        keys = list(keys)
        self.reads += len(keys)
        return super().get_many(keys)

    def _page(self, *arguments):
        records = super()._page(*arguments)
        self.reads += max(len(records), 1)
        return records

    def listed(self, *arguments, **options):
        records = list(super().listed(*arguments, **options))
        self.reads += max(len(records), 1)
        return iter(records)


def stack_after_a_run(folder, shape, size):
    deployment = of_project(write_project(folder / str(size), {shape: size}, max_workers=8))
    clock, store = VirtualClock(datetime(2026, 1, 1, tzinfo=UTC)), CountingStore()
    stack = MemoryStack(clock, lambda order: worker.handle(order), store)
    blobs = stack.services.blobs
    worker = Worker(store, blobs, clock, dags=deployment.source, terminal=io.StringIO())
    register(stack.services, deployment.release)
    stack.settle()
    store.reads = 0

    runs.trigger(stack.services, shape, runs.RunRequest())
    stack.settle()

    records = store.records.values()
    assert [each.state for each in records if isinstance(each, Run)] == ["success"]
    tasks = [each for each in records if isinstance(each, TaskInstance)]
    assert {each.try_number for each in tasks} == {1}
    [result] = [each for each in tasks if each.task_id == "result"]
    assert result.xcoms["return_value"].text == str(size)
    return stack


@pytest.mark.parametrize(("shape", "size"), FULL_SIZES.items())
def test_a_large_run_finishes_with_linear_reads_and_short_histories(tmp_path, shape, size):
    small = stack_after_a_run(tmp_path, shape, size // SMALLER_BY)
    large = stack_after_a_run(tmp_path, shape, size)

    assert size <= large.store.reads <= 1.1 * SMALLER_BY * small.store.reads
    assert max(large.machine.steps.values()) * EVENTS_PER_STEP < HISTORY_EVENTS / 2
    assert set(large.machine.statuses.values()) == {"succeeded"}

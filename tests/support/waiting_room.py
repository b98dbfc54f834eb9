from datetime import UTC, datetime, timedelta

from tidegate import DAG
from tidegate.control.runs import runs
from tidegate.memory.clock import VirtualClock
from tidegate.model.runs import Run, TaskInstance
from tidegate.testing.deployment import of_dags
from tidegate.testing.results import results_of
from tidegate.testing.stack import WorkingStack

# A Friday.
NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)


class Room:
    """The real control plane and worker, on a virtual clock. It notes each invocation."""

    def __init__(self, *dags):
        self.invocations = []
        self.stack = WorkingStack(of_dags(dags), VirtualClock(NOON), self._note)
        self.services = self.stack.services

    def _note(self, order):
        self.invocations.append((order.task_id, (self.stack.clock.now() - NOON).total_seconds()))

    def start(self, dag_id="d", **request):
        runs.trigger(self.services, dag_id, runs.RunRequest(**request))
        self.stack.settle()
        return self

    def after(self, **span):
        self.stack.run_until(self.stack.clock.now() + timedelta(**span))
        return self

    def task(self, task_id="t"):
        self.stack.settle()
        [found] = [each for each in self.stack.all(TaskInstance) if each.task_id == task_id]
        return found

    def result(self, dag_id="d"):
        self.stack.settle()
        return results_of(self.stack, [r for r in self.stack.all(Run) if r.dag_id == dag_id])[0]

    def returned(self, task_id="t"):
        return self.result().xcoms[task_id]["return_value"]

    def moments(self, task_id="t"):
        """The seconds past noon at which the task had a worker."""
        return sorted({moment for name, moment in self.invocations if name == task_id})


def dag_of(operator, dag_id="d", **arguments):
    with DAG(dag_id) as dag:
        operator(**{"task_id": "t"} | arguments)
    return dag


def running(operator, **arguments):
    return Room(dag_of(operator, **arguments)).start(logical_date=NOON)

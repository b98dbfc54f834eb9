"""The API over a stack in memory whose worker runs real DAGs."""

from datetime import UTC, datetime, timedelta

from tests.support.api import Api
from tidegate.memory.clock import VirtualClock
from tidegate.testing.deployment import of_dags
from tidegate.testing.stack import WorkingStack

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)


class Served(Api):
    """All that is due is done after each request. Tasks run in the test's own process."""

    def __init__(self, *dags):
        super().__init__(WorkingStack(of_dags(dags), VirtualClock(NOW), lambda order: None))

    def send(self, method, path, body=None, **query):
        reply = super().send(method, path, body, **query)
        self.stack.settle()
        return reply

    def pass_time(self, **duration):
        self.stack.run_until(self.stack.clock.now() + timedelta(**duration))

    def start(self, dag_id="d", run_id="r", **body):
        return self.trigger(dag_id, dag_run_id=run_id, **body)

    def state(self, dag_id="d", run_id="r"):
        return self.get(f"/dags/{dag_id}/dagRuns/{run_id}")["state"]

    def tasks(self, field="state", dag_id="d", run_id="r"):
        """One field of each instance, by names such as `load` and `copy[0]`."""
        found = self.get(f"/dags/{dag_id}/dagRuns/{run_id}/taskInstances")["task_instances"]
        return {name_of(each): each[field] for each in found}

    def clear(self, *tasks, dag_id="d", run_id="r", **body):
        body = {"dag_run_id": run_id, "only_failed": False, "dry_run": False, **body}
        return self.ok("POST", f"/dags/{dag_id}/clearTaskInstances", body | {"task_ids": tasks})

    def mark(self, task, state, run_id="r", **body):
        path = f"/dags/d/dagRuns/{run_id}/taskInstances/{task}"
        return self.ok("PATCH", path, {"new_state": state, **body})

    def returned(self, task_id, dag_id="d", run_id="r", **query):
        path = f"/dags/{dag_id}/dagRuns/{run_id}/taskInstances/{task_id}/xcomEntries/return_value"
        return self.get(path, **query)["value"]


def name_of(instance):
    index = instance["map_index"]
    return instance["task_id"] + (f"[{index}]" if index >= 0 else "")

"""How often the steps of one wide run get in one another's way.

Its tasks all take ten seconds, so they end together, and each call to AWS takes 5 ms.

    .venv/bin/python -m benchmarks.contention
"""

from datetime import timedelta
from statistics import mean

from benchmarks.meter import MeteredStore
from tests.simulation.cloud import Cloud
from tests.support.world import START, SUCCESS, dag, release, returning, task
from tidegate.control.jobs.registration import register
from tidegate.control.runs import runs
from tidegate.model.lengths import OfXCom
from tidegate.ports import Conflict

CALL_SECONDS = 0.005
TASK_TIME = timedelta(seconds=10)


class ContendedStore(MeteredStore):
    def commit(self, writes):
        try:
            super().commit(writes)
        except Conflict:
            self.used["conflicts"] += 1
            raise


class ParallelCloud(Cloud):
    """Nothing goes wrong, and invocations overlap as they do on Lambda."""

    TURN_SECONDS = 0

    def take_turn(self):
        self.rest(CALL_SECONDS)

    def pause(self, seconds):
        self.rest(seconds)


def wide_map(width, seed=0):
    """Conflicts, items read and seconds, with half of the instances active at a time."""

    def work(order):
        return returning(width) if order["task_id"] == "list" else SUCCESS

    tasks = task("list"), task("each", "list", expansion=OfXCom("list", "return_value"))
    cloud = ParallelCloud(seed, START, work, ContendedStore())
    register(cloud.services, release(dag("d", *tasks, graph={"max_active_tasks": width // 2})))
    cloud.machine.work_takes = TASK_TIME
    run = runs.trigger(cloud.services, "d", runs.RunRequest())
    cloud.run_until(START + 30 * TASK_TIME)
    used, ended = cloud.store.used.copy(), cloud.store.get(run.key)
    assert ended.state == "success"
    return used["conflicts"], used["items read"], (ended.end_date - START).total_seconds()


def on_average(width):
    """Over runs with some 500 instances in all, since a narrow one has few conflicts to count."""
    measured = [wide_map(width, seed) for seed in range(max(round(500 / width), 1))]
    return tuple(map(mean, zip(*measured, strict=True)))


def main():
    for width in (52, 512):
        conflicts, items, seconds = on_average(width)
        print(f"{width} instances: {conflicts:,.0f} conflicts, {items:,.0f} items, {seconds:.0f} s")


if __name__ == "__main__":
    main()

"""Table reads with ten DAGs and with 5,000, and the work of a wide fan-out and a deep backlog.

.venv/bin/python -m benchmarks.scale
"""

from dataclasses import replace
from datetime import timedelta

from benchmarks.meter import MeteredStore
from tests.support.api import Api
from tests.support.world import START, World, all_of, dag, every, task
from tidegate.model.dags import CurrentRelease
from tidegate.model.runs import DateClaim, Progress
from tidegate.ports import Put

PAGES = ("/dags", "/dags/timed/dagRuns", "/dags/~/dagRuns", "/assets/events", "/dags/timed/why")


def stack_of(dags, past_runs):
    others = [dag(f"dag_{n}", on=f"asset_{n}") for n in range(dags - 2)]
    timed, consumer = dag("timed", time=every("@hourly")), dag("consumer", on="a")
    world = World(timed, consumer, *others, store=MeteredStore(), assets=["a"])
    model = world.latest(world.trigger("timed"))
    for number in range(1, past_runs):
        date = START - timedelta(hours=number)
        run = replace(model, version=0, run_id=f"past_{number}", logical_date=date, run_after=date)
        progress = Progress(dag_id="timed", run_id=run.run_id, board="S")
        claim = DateClaim(dag_id="timed", logical_date=date, run_id=run.run_id)
        for record in (run, progress, claim):
            world.store.apply(Put(record))
    return world


def used_by(world, act):
    world.store.used.clear()
    act()
    return world.store.used["table reads"], world.store.used["items read"]


def reads(dags, past_runs):
    """Requests and items, for each thing that a stack does all day."""
    world = stack_of(dags, past_runs)
    api = Api(world)
    return {
        "an event and its run": used_by(world, lambda: world.emit("a")),
        "a tick and its run": used_by(world, lambda: world.pass_time(hours=1)),
        "a sweep": used_by(world, world.sweep),
        "runs with count=false": used_by(world, lambda: api.get(PAGES[1], count="false", limit=5)),
        **{f"GET {page}": used_by(world, lambda page=page: api.get(page)) for page in PAGES},
    }


def fan_out(consumers):
    world = World(*(dag(f"dag_{n}", on="a") for n in range(consumers)), store=MeteredStore())
    used = used_by(world, lambda: world.emit("a"))
    assert len(world.orders) == consumers
    return used, max(world.store.writes_by_key.values())


def backlog(events):
    world = World(dag("d", on="a", on_pause="hold", start_paused=True), store=MeteredStore())

    def fill_and_drain():
        for _ in range(events):
            world.emit("a")
        world.unpause("d")

    used = used_by(world, fill_and_drain)
    assert len(world.orders) == events
    return used


def release_reads(tasks):
    """From an event to its run's end, on a stack that is busy with other runs."""
    chain = [task(f"t{n}", *([f"t{n - 1}"] if n else [])) for n in range(tasks)]
    world = World(dag("d", *chain, on="a"), store=MeteredStore())
    world.emit("a")
    world.post("a")
    world.store.reads_by_key.clear()
    world.settle()
    return world.store.reads_by_key[CurrentRelease.at()]


def unmet_and(assets):
    """The last event before the one that completes it."""
    names = [f"asset_{n}" for n in range(assets)]
    world = World(dag("d", on=all_of(*names)), store=MeteredStore())
    for name in names[2:]:
        world.emit(name)
    return used_by(world, lambda: world.emit(names[0]))


def main():
    sizes = [(10, 10), (1_000, 10_000), (5_000, 100_000)]
    measured = [reads(*size) for size in sizes]
    print("Requests, items read; with (DAGs, past runs) =", *sizes)
    for name in measured[0]:
        print(f"  {name:<28}", *(f"{each[name]!s:>14}" for each in measured))
    for consumers in (100, 1_000):
        used, most = fan_out(consumers)
        print(f"{consumers:,} consumers: {used}; no item was written more than {most} times")
    for events in (1_000, 10_000):
        print(f"A backlog of {events:,} events: {backlog(events)}")
    for assets in (20, 200):
        print(f"An event for an unmet condition of {assets} assets: {unmet_and(assets)}")
    print(f"Reads of the release item for an event's run: {release_reads(tasks=10)}")


if __name__ == "__main__":
    main()

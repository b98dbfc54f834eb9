"""The projects of the simulation. A seed plays one of them, which keeps it short and crowded."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

from tests.support.world import (
    START,
    all_of,
    any_of,
    asset,
    dag,
    every,
    latest,
    release,
    task,
    within,
)
from tidegate.model.conditions import OnAsset
from tidegate.model.lengths import OfXCom
from tidegate.model.manifest import AssetSpec, Placement, S3Watcher, alias_id
from tidegate.model.partitions import Partitioning
from tidegate.model.watchers import PolledWatcher, QueueWatcher
from tidegate.partitions import (
    FixedKeyMapper,
    MinimumCount,
    QuarterWindow,
    RollupMapper,
    StartOfQuarterMapper,
)
from tidegate.partitions.resolve import spec_of

FAULTY_FOR = timedelta(minutes=12)
POOL_SLOTS = 1
MONTHS = tuple(f"2026-{month:02}-01T00:00:00" for month in (1, 2, 3))
_RETRYING = {"retries": 1, "retry_delay": timedelta(seconds=20)}


@dataclass(frozen=True, kw_only=True)
class Story:
    # The DAGs of each release. The first is deployed at the start, and any of them later.
    versions: list[list]
    # What people and other systems do, by the names of `Scenario`'s methods. Repeats add weight.
    deeds: str
    # Where their events go.
    posted_on: str = ""
    keys: tuple[str, ...] = ("k",)
    # How many events came two days earlier, and are past the retention.
    old_events: int = 0
    settings: dict = field(default_factory=dict)

    @cached_property
    def releases(self):
        settings = {"pools": {"db": POOL_SLOTS}, "max_workers": 3, **self.settings}
        return [
            release(*dags, code=bytes([number]), places=_places(dags), **settings)
            for number, dags in enumerate(self.versions)
        ]


def _places(dags):
    used = (task.placement.place for _, graph in dags for task in graph.tasks)
    return tuple(sorted({Placement().place, *used}))


def _timed(minutes, *tasks, **settings):
    time = every(
        f"*/{minutes} * * * *", start_date=START, end_date=START + FAULTY_FOR, catchup=True
    )
    return dag("timed", *tasks, time=time, **settings)


def _keyed(on, *tasks, mapper=None, quiet_period=None, **settings):
    partitioning = Partitioning(default=spec_of(mapper)) if mapper else Partitioning()
    schedule = {"partitioning": partitioning, "quiet_period": quiet_period}
    return dag("consumer", *tasks, on=on, schedule=schedule, **settings)


def _plain(on, *tasks, **settings):
    return dag("consumer", *tasks, on=on, **settings)


def _schedules():
    load = task("load", outlets=["t"], pool="db")
    consumer = _plain(any_of("a", "t"), task("work", pool="db"), max_active_runs=2)
    timed = [_timed(minutes, load, max_active_runs=1) for minutes in (4, 4, 2, 6)]
    return Story(
        versions=[[each, consumer] for each in timed],
        deeds="post backfill backfill backfill deploy deploy pause trigger clear cancel",
        posted_on="a",
    )


def _past():
    timed = _timed(4, task("add", depends_on_past=True, **_RETRYING), max_active_runs=16)
    return Story(versions=[[timed]] * 2, deeds="deploy pause pause clear cancel")


def _graphs():
    left, right = task("left", pool="db", **_RETRYING), task("right")
    join = task("join", "left", "right", outlets=["b"])
    sensors = task("list"), task("sensor", "list", expansion=OfXCom("list", "return_value"))
    after = dag("after", *sensors, on=all_of("b", "c"), max_active_runs=1, on_pause="hold")
    graphs = [(left, right, join), (left, task("join", "left", outlets=["b"]))]
    return Story(
        versions=[[_plain("a", *tasks, max_active_runs=2), after] for tasks in graphs],
        deeds="post post post post deploy pause trigger clear cancel correct signal",
        posted_on="aac",
        settings={"assets": [AssetSpec(ref=asset("c"), checks_file="dags.py")]},
    )


def _executors():
    def on(executor, profile):
        placed = task("work", "sensor", placement=Placement(executor=executor, profile=profile))
        return [_plain("a", task("sensor"), placed, graph={"callbacks": ("success", "failed")})]

    return Story(
        versions=[on(kind, name) for kind in ("queue", "container", "lambda") for name in "xy"],
        deeds="post post signal deploy deploy pause clear cancel",
        posted_on="a",
        settings={"max_workers": 1},
    )


def _conditions(form):
    """Deploys change the condition, take the partitioning away or add it, and retire the DAG."""
    other = _plain if form is _keyed else _keyed
    conditions = [
        all_of("a", "b"),
        "a",
        any_of("a", "b"),
        all_of(within("a", minutes=3), "b"),
        all_of("a", latest("b")),
    ]
    dags = [form(on, max_active_runs=1) for on in conditions]
    dags += [
        other(all_of("a", "b"), max_active_runs=1),
        _keyed(all_of("a", "b"), mapper=FixedKeyMapper("all"), max_active_runs=1),
        _keyed("a", quiet_period=timedelta(minutes=1), max_active_runs=1),
    ]
    return Story(
        versions=[*([each] for each in dags), []],
        deeds="post post post post post deploy deploy pause correct cancel",
        posted_on="aab",
        keys=("k", "k", "l"),
    )


def _rollups():
    def by_quarter(on, **settings):
        mapper = RollupMapper(
            upstream_mapper=StartOfQuarterMapper(), window=QuarterWindow(), **settings
        )
        return [_keyed(on, mapper=mapper, on_pause="hold")]

    # Another mapper, with the same windows.
    recounted = by_quarter("a", wait_policy=MinimumCount(len(MONTHS)))
    return Story(
        versions=[by_quarter("a"), recounted, by_quarter(all_of("a", "b"))],
        deeds="post post post post post tidy tidy deploy pause correct cancel",
        posted_on="aaab",
        keys=MONTHS,
        old_events=5,
        settings={"retention_days": 1},
    )


def _watchers():
    polled = PolledWatcher(name="polled", file="dags.py", interval=timedelta(minutes=5))
    watched = AssetSpec(
        ref=asset("a"),
        watchers=(S3Watcher(name="uploads", bucket="lake", key="in"),),
        queue_watchers=(QueueWatcher(name="messages", queue="orders"),),
        polled_watchers=(polled,),
    )
    producer = _plain("a", task("name", outlet_aliases=("latest",)), batch=True)
    return Story(
        versions=[[producer, dag("aliased", on=OnAsset(alias_id("latest")), batch=True)]] * 2,
        deeds="upload upload upload reconcile message tidy deploy pause correct",
        posted_on="a",
        old_events=2,
        settings={"assets": [watched], "retention_days": 1},
    )


def _floods(form):
    """More events than one transaction holds, and more runs than the breaker allows."""
    return Story(
        versions=[[form("a", batch=True, on_pause="hold", max_active_runs=1)]] * 2,
        deeds="post post post post flood deploy pause correct",
        posted_on="a",
        settings={"max_runs_per_hour": 3},
    )


STORIES = {
    "schedules": _schedules(),
    "past": _past(),
    "graphs": _graphs(),
    "executors": _executors(),
    "plain conditions": _conditions(_plain),
    "partitioned conditions": _conditions(_keyed),
    "rollups": _rollups(),
    "watchers": _watchers(),
    "plain floods": _floods(_plain),
    "partitioned floods": _floods(_keyed),
}

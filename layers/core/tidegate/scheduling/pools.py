"""Which slots a task needs. Its own limit and the stack's limit on workers are pools too."""

import zlib
from dataclasses import dataclass
from math import ceil

from tidegate import limits
from tidegate.model.manifest import TaskSpec
from tidegate.model.pools import PoolWaiter

_WORKERS = "@workers#"
# The limit on workers is split into pools of this size, so that no item is written by all runs.
_WORKERS_PER_POOL = 16
# The scheduler, the runner and the API share the account's concurrency with the workers.
_KEPT_FOR_CONTROL = 4


@dataclass(frozen=True)
class Need:
    pool: str
    slots: int
    size: int
    # What to tell someone who asks why the task has not started.
    reason: str


def worker_limit(configured: int | None, account_concurrency: int) -> int:
    kept = max(_KEPT_FOR_CONTROL, account_concurrency // 10)
    return configured or max(account_concurrency - kept, 1)


def needs(
    dag_id: str, task: TaskSpec, pools: dict[str, int], max_workers: int | None, holder: str
) -> list[Need]:
    """In the order in which every task takes them, so that no two wait for each other."""
    found = []
    if task.max_active_per_dag:
        size = min(task.max_active_per_dag, limits.POOL_SLOTS)
        found.append(Need(f"@task#{dag_id}#{task.task_id}", 1, size, "max_active_tis_per_dag"))
    if (name := task.pool or "default_pool") in pools:
        found.append(Need(name, task.pool_slots, pools[name], f"a slot in the pool {name}"))
    return found + worker_slot(max_workers if task.placement.executor == "lambda" else None, holder)


def worker_slot(max_workers: int | None, holder: str) -> list[Need]:
    if not max_workers:
        return []
    shards = ceil(max_workers / _WORKERS_PER_POOL)
    shard = zlib.crc32(holder.encode()) % shards
    size = max_workers // shards + (shard < max_workers % shards)
    return [Need(f"{_WORKERS}{shard}", 1, size, "a free worker")]


def fits(used: int, slots: int, size: int) -> bool:
    """A task whose pool has since shrunk below its size runs alone, and does not wait forever."""
    return size > 0 and (used + slots <= size or used == 0)


def size_now(waiter: PoolWaiter, pools: dict[str, int]) -> int:
    """A deploy may have resized one of the user's pools, or taken its limit away."""
    return waiter.size if waiter.pool.startswith("@") else pools.get(waiter.pool, limits.POOL_SLOTS)

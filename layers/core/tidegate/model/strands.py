"""Strands, and the messages that the state machine exchanges with the runner.

A strand is one thread of a run: it sees one task instance through at a time, and then takes the
next that is ready. One Step Functions execution carries it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from tidegate.model import codec
from tidegate.model.manifest import Placement
from tidegate.model.orders import UNMAPPED, CallOrder, WorkOrder
from tidegate.model.pools import PoolWaiter
from tidegate.model.record import Index, Key, Listing, Record, shard, sortable
from tidegate.model.runs import run_partition
from tidegate.model.topics import Topic


class Instance(NamedTuple):
    task_id: str
    map_index: int = UNMAPPED


def aws_name(readable: str, identity: str) -> str:
    """A name that is legal for an execution and for a schedule, with room for a suffix."""
    slug = re.sub(r"[^A-Za-z0-9_-]", "_", readable)[:40]
    return f"{slug}-{codec.digest(identity.encode())[:20]}"


@dataclass(frozen=True, kw_only=True)
class Cursor:
    """Which step of which execution this is. No worker can change it."""

    dag_id: str
    run_id: str
    strand: int
    handover: int = 0
    step: int = 0
    # Guesses at what the step will need, so that the runner can read it all in one request.
    name: str = ""
    instance: Instance | None = None
    pools: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Instruction:
    """What the runner tells an execution to do next."""

    do: Literal["work", "sleep", "await", "dispatch", "succeed", "fail"]
    cursor: Cursor | None = None
    worker: str | None = None
    order: WorkOrder | CallOrder | None = None
    until: datetime | None = None
    placement: Placement | None = None
    # In seconds: the longest await or dispatch, and the longest silence during a dispatch.
    timeout: int | None = None
    heartbeat: int | None = None
    # In place of a cursor, for an execution that only waits out the last minute of a timer job.
    timer: str | None = None
    # Likewise, for one that takes a `WorkerCall` job to a worker.
    errand: str | None = None


@dataclass(frozen=True)
class Crash:
    """An error as Step Functions caught it, in its spelling."""

    Error: str | None = None
    Cause: str | None = None


@dataclass(frozen=True)
class Result:
    payload: Any = None


@dataclass(frozen=True, kw_only=True)
class Report:
    """What an execution tells the runner: where it is, and what came of the last instruction."""

    cursor: Cursor
    result: Result | None = None
    crash: Crash | None = None


@dataclass(frozen=True, kw_only=True)
class CallReport:
    errand: str
    result: Result | None = None
    crash: Crash | None = None


@dataclass(frozen=True, kw_only=True)
class Strand(Record):
    """Exists for as long as the strand is unfinished, so that the sweep can find a dead one."""

    KIND = "strand"

    dag_id: str
    run_id: str
    number: int
    # Unique to the strand, also among runs that have had the same id.
    name: str
    # How many executions carried it before the current one.
    handover: int = 0
    step: int = 0
    instance: Instance | None = None
    # The last step's decision, which a repeat of that step replays.
    instruction: Instruction | None = None
    spawned: tuple[int, ...] = ()
    # The pools in which it has slots. In the last, it may only be in line.
    pools: tuple[str, ...] = ()
    waiter: PoolWaiter | None = None
    topics: tuple[Topic, ...] = ()
    # Where in the bucket its execution's task token is, while that waits to be called back.
    token_key: str | None = None
    # The token itself, in a strand that the first release stored.
    token: str | None = None
    # Its order has reached the queue or ECS, and the container that runs it.
    dispatched: bool = False
    container: str | None = None
    # Something that it may be waiting for has happened since its last step.
    woken: bool = False
    # When the sweep should look at it, if it has not moved.
    check_at: datetime

    @staticmethod
    def of_run(dag_id: str, run_id: str) -> Key[Strand]:
        return Key(Strand, run_partition(dag_id, run_id), "strand#")

    @staticmethod
    def at(dag_id: str, run_id: str, number: int) -> Key[Strand]:
        return Key(Strand, run_partition(dag_id, run_id), f"strand#{number}")

    @property
    def key(self) -> Key[Strand]:
        return self.at(self.dag_id, self.run_id, self.number)

    @property
    def listings(self) -> dict[Index, Listing]:
        return {Index.OVERDUE: Listing(shard("strands", self.name), sortable(self.check_at))}

    @property
    def doing(self) -> str | None:
        return self.instruction.do if self.instruction else None

    @property
    def has_token(self) -> bool:
        return bool(self.token_key or self.token)

    @property
    def execution(self) -> str:
        return f"{self.name}-{self.handover}"

    @property
    def cursor(self) -> Cursor:
        return Cursor(
            dag_id=self.dag_id,
            run_id=self.run_id,
            strand=self.number,
            handover=self.handover,
            step=self.step,
            name=self.name,
            instance=self.instance,
            pools=self.pools,
        )

"""Work orders in, outcomes out, both as plain JSON values."""

from datetime import datetime
from typing import Any, TextIO

from tidegate import limits
from tidegate.model import codec
from tidegate.model.orders import (
    STORED_OUTCOME,
    CallbackOrder,
    CheckOrder,
    MapperOrder,
    PollOrder,
    TimetableOrder,
    WorkOrder,
    outcome_key,
)
from tidegate.ports import Blobs, Clock, Reader
from tidegate.runtime.calls.asset_code import ask_mapper, run_checks
from tidegate.runtime.calls.callbacks import run_callbacks
from tidegate.runtime.calls.polls import poll
from tidegate.runtime.calls.timetables import ask_timetable
from tidegate.runtime.code import CodeCache, DagSource
from tidegate.runtime.session import Surroundings
from tidegate.runtime.tasks.attempt import run_attempt
from tidegate.sdk.secrets.lookup import Vault


class Worker:
    """Keep one for the life of a process, which must run one attempt at a time.

    DAGs come from the bucket unless `dags` is given. Without a `vault`, variables and connections
    come from the environment alone. A `terminal` shows output as it comes, so debuggers work.
    """

    def __init__(
        self,
        store: Reader,
        blobs: Blobs,
        clock: Clock,
        *,
        dags: DagSource | None = None,
        vault: Vault | None = None,
        terminal: TextIO | None = None,
    ) -> None:
        self._around = Surroundings(
            store=store,
            blobs=blobs,
            clock=clock,
            dags=dags or CodeCache(blobs),
            vault=vault,
            terminal=terminal,
        )

    def handle(self, payload: dict[str, Any], deadline: datetime | None = None) -> dict[str, Any]:
        """`deadline` is when this process will be killed. User code is stopped just before."""
        if reply := self._answer(payload, deadline):
            return dict(codec.to_plain(reply))
        if payload.get("kind") == "callback":
            run_callbacks(codec.from_plain(CallbackOrder, payload), self._around, deadline)
            return {}
        order = codec.from_plain(WorkOrder, payload)
        outcome = run_attempt(order, self._around, deadline)
        encoded = codec.encode(outcome)
        if len(encoded) > limits.INLINE_OUTCOME_BYTES:
            self._around.blobs.put(outcome_key(order), encoded)
            return dict(STORED_OUTCOME)
        return dict(codec.to_plain(outcome))

    def _answer(self, payload: dict[str, Any], deadline: datetime | None) -> object:
        """The reply to an order that belongs to no run, and None for any other."""
        match payload.get("kind"):
            case "timetable":
                return ask_timetable(codec.from_plain(TimetableOrder, payload), self._around.dags)
            case "mapper":
                return ask_mapper(codec.from_plain(MapperOrder, payload), self._around)
            case "check":
                return run_checks(codec.from_plain(CheckOrder, payload), self._around, deadline)
            case "poll":
                return poll(codec.from_plain(PollOrder, payload), self._around, deadline)
        return None

"""Work orders in, outcomes out, both as plain JSON values."""

from typing import Any

from tidegate import limits
from tidegate.model import codec
from tidegate.model.orders import STORED_OUTCOME, TimetableOrder, WorkOrder, outcome_key
from tidegate.ports import Blobs, Clock, Reader
from tidegate.runtime.attempt import run_attempt
from tidegate.runtime.code import CodeCache
from tidegate.runtime.timetables import ask_timetable


class Worker:
    """Keep one for the life of a process, which must run one attempt at a time."""

    def __init__(self, store: Reader, blobs: Blobs, clock: Clock) -> None:
        self._store = store
        self._blobs = blobs
        self._clock = clock
        self._code = CodeCache(blobs)

    def handle(self, payload: dict[str, Any]) -> dict[str, Any]:
        if payload.get("kind") == "timetable":
            reply = ask_timetable(codec.from_plain(TimetableOrder, payload), self._code)
            return dict(codec.to_plain(reply))
        order = codec.from_plain(WorkOrder, payload)
        outcome = run_attempt(
            order, store=self._store, blobs=self._blobs, clock=self._clock, dags=self._code
        )
        encoded = codec.encode(outcome)
        if len(encoded) > limits.INLINE_OUTCOME_BYTES:
            self._blobs.put(outcome_key(order), encoded)
            return dict(STORED_OUTCOME)
        return dict(codec.to_plain(outcome))

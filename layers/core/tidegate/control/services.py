"""All that a use case may touch, passed in as one value."""

import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from random import Random

from tidegate.control.catalog import Catalog
from tidegate.ports import (
    Alerts,
    Blobs,
    Bus,
    Clock,
    Executions,
    SecretNames,
    Store,
    WakeUps,
    Workers,
)

log = logging.getLogger("tidegate.control")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Ids:
    """Integer ids with no shared counter: the time in microseconds, which stays below 2**53.

    Two functions can draw the same id. Records are written on condition that they are new, so the
    second then draws again.
    """

    def __init__(self) -> None:
        self._last = 0

    @staticmethod
    def first_at(moment: datetime) -> int:
        return (moment - _EPOCH) // timedelta(microseconds=1)

    def draw(self, now: datetime) -> int:
        self._last = max(self.first_at(now), self._last + 1)
        return self._last


@dataclass(frozen=True, kw_only=True)
class Services:
    store: Store
    blobs: Blobs
    executions: Executions
    workers: Workers
    wake_ups: WakeUps
    alerts: Alerts
    bus: Bus
    secret_names: SecretNames
    clock: Clock
    random: Random = field(default_factory=Random)
    ids: Ids = field(default_factory=Ids)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.store, self.blobs)

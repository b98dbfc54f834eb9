"""A whole stack in one process: the real control code, with memory in the place of AWS."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from random import Random
from typing import Any

from tidegate.control.jobs import outbox
from tidegate.control.machine import answer_machine
from tidegate.control.services import Services
from tidegate.memory.agenda import Agenda
from tidegate.memory.machine import Json, MemoryMachine
from tidegate.memory.store import MemoryBlobs, MemoryStore
from tidegate.memory.vault import MemoryVault
from tidegate.model.manifest import Placement
from tidegate.model.watchers import EventPattern
from tidegate.ports import Clock


@dataclass
class MemoryWorkers:
    """All three executors are the one function."""

    handle: Callable[[Json], Any]
    machine: MemoryMachine
    # Why each container stopped, or None while it runs.
    containers: dict[str, str | None] = field(default_factory=dict)

    def function(self, profile: str) -> str:
        return profile

    def dispatch(self, placement: Placement, order: Json, token: str, name: str) -> str | None:
        self.machine.work_remotely(order, token)
        if placement.executor != "container":
            return None
        self.containers[name] = None
        return name

    def why_stopped(self, container: str) -> str | None:
        return self.containers[container]

    def stop(self, container: str) -> None:
        self.containers[container] = self.containers[container] or "It was stopped."

    def ask(self, order: Json) -> Any:
        return self.handle(order)


@dataclass
class MemoryWakeUps:
    agenda: Agenda
    scheduler: Callable[[Json], None]
    arranged: dict[str, datetime] = field(default_factory=dict)

    def arrange(self, name: str, moment: datetime, payload: Json) -> None:
        if name not in self.arranged:
            self.arranged[name] = moment
            self.agenda.add(partial(self.scheduler, payload), moment)


@dataclass
class MemoryAlerts:
    sent: list[tuple[str, str]] = field(default_factory=list)
    pages: list[str | None] = field(default_factory=list)

    def send(self, subject: str, message: str, page: str | None = None) -> None:
        self.sent.append((subject, message))
        self.pages.append(page)


@dataclass
class MemoryBus:
    announced: list[tuple[str, Json]] = field(default_factory=list)
    listened_to: set[EventPattern] = field(default_factory=set)

    def listen(self, pattern: EventPattern) -> None:
        self.listened_to.add(pattern)

    def stop_listening(self, pattern: EventPattern) -> None:
        self.listened_to.discard(pattern)

    def announce(self, detail_type: str, detail: Json) -> None:
        self.announced.append((detail_type, detail))

    def is_own(self, event: Json) -> bool:
        return (event.get("detail-type"), event.get("detail")) in self.announced


class MemoryStack:
    """Nothing happens by itself: call use cases with `services`, then `settle` or `run_until`."""

    def __init__(
        self,
        clock: Clock,
        worker: Callable[[Json], Any],
        store: MemoryStore | None = None,
        blobs: MemoryBlobs | None = None,
    ) -> None:
        self.clock = clock
        self.store = store or MemoryStore()
        self.agenda = Agenda(clock)
        self.machine = MemoryMachine(self.agenda, clock, self._runner, worker)
        self.wake_ups = MemoryWakeUps(self.agenda, self._wake_up)
        self.workers = MemoryWorkers(worker, self.machine)
        self.bus = MemoryBus()
        self.alerts = MemoryAlerts()
        self.vault = MemoryVault()
        self.services = Services(
            store=self.store,
            blobs=blobs or MemoryBlobs(),
            executions=self.machine,
            workers=self.workers,
            wake_ups=self.wake_ups,
            alerts=self.alerts,
            bus=self.bus,
            secret_names=self.vault,
            clock=clock,
            random=Random(0),
        )

    def _runner(self, state: Json) -> Json:
        return answer_machine(self.services, state)

    def _wake_up(self, payload: Json) -> None:
        outbox.take_stored(self.services, payload["job"])

    def step(self) -> bool:
        """Do one thing that is due, if there is one."""
        if self.store.stream:
            outbox.take(self.services, [self.store.stream.popleft()])
        elif self.agenda.next_at and self.agenda.next_at <= self.clock.now():
            self.agenda.pop()()
        else:
            return False
        return True

    def settle(self) -> None:
        """Do all that needs no time to pass."""
        while self.step():
            pass

    def run_until(self, end: datetime) -> None:
        self.settle()
        while (left := end - self.clock.now()) > timedelta():
            self.wait(left)

    def wait(self, longest: timedelta) -> None:
        """Let time pass until the next thing is due, and do it."""
        now = self.clock.now()
        until = min(self.agenda.next_at or now + longest, now + longest)
        self.clock.sleep(max((until - now).total_seconds(), 0))
        self.settle()

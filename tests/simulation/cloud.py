"""AWS at its worst: invocations take turns call by call, and any call or message can go wrong."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from random import Random

from greenlet import getcurrent, greenlet

from tidegate.control.jobs import outbox
from tidegate.control.jobs.sweep import sweep
from tidegate.control.machine import answer_machine
from tidegate.control.services import Ids
from tidegate.control.strands import strands
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.model.strands import Strand
from tidegate.ports import Conflict

SWEEP_EVERY = timedelta(minutes=5)
_PORTS = ("blobs", "executions", "workers", "wake_ups", "alerts", "bus")
# The chance of each fault, at each call or message, in the roughest seeds.
CHANCES = {
    "crash before a call": 0.008,
    "crash after a call": 0.008,
    "throttle": 0.008,
    "transaction conflict": 0.05,
    "lost reply to a write": 0.03,
    "torn batch read": 0.2,
    "lagging index": 0.5,
    "lost stream record": 0.03,
    "repeated message": 0.1,
    "delayed message": 0.1,
    "lost wake-up": 0.3,
    "repeated step": 0.05,
    "stopped execution": 0.03,
    "lost status event": 0.5,
    "stalled invocation": 0.004,
}


_WAITING = object()


class Killed(BaseException):
    """The function's process is gone. No handler of Exception sees it."""


class Port:
    """Any port, with a turn and a chance of failure before and after each call."""

    def __init__(self, cloud, port):
        self._cloud = cloud
        self._port = port

    def __getattr__(self, name):
        call = getattr(self._port, name)
        return call if name in ("function", "is_own", "arn") else partial(self._cloud.call, call)


class Table(Port):
    def __init__(self, cloud, store):
        super().__init__(cloud, store)
        self._last_listed = {}

    def get_many(self, keys):
        keys = list(keys)
        if len(keys) < 2 or not self._cloud.strikes("torn batch read"):
            return self._cloud.call(self._port.get_many, keys)
        self._cloud.random.shuffle(keys)
        first = self._cloud.call(self._port.get_many, keys[: len(keys) // 2])
        return first | self._cloud.call(self._port.get_many, keys[len(keys) // 2 :])

    def query(self, prefix, **options):
        self._cloud.take_turn()
        yield from self._port.query(prefix, **options)

    def listed(self, kind, index, partition, **options):
        fresh = list(self._port.listed(kind, index, partition, **options))
        stale = self._last_listed.get(partition, [])
        self._last_listed[partition] = fresh
        return iter(stale if stale != fresh and self._cloud.strikes("lagging index") else fresh)

    def commit(self, writes):
        if self._cloud.strikes("transaction conflict"):
            raise Conflict
        self._cloud.call(self._port.commit, writes)
        # botocore sends a lone write again, and its condition then fails on its own success.
        if len(writes) == 1 and self._cloud.strikes("lost reply to a write"):
            raise Conflict


class TurnClock:
    def __init__(self, cloud):
        self.now = cloud.clock.now
        self.sleep = cloud.pause


class Cloud(MemoryStack):
    TURN_SECONDS = 0.002

    def __init__(self, seed, start, worker, store):
        super().__init__(VirtualClock(start), worker, store)
        self.random = Random(seed)
        self.roughness = 0
        self.faults = Counter()
        self.invocations = []
        # The port that is down, and until when.
        self._down, self._down_until = None, start
        self._loop = getcurrent()
        faulty = replace(
            self.services,
            store=Table(self, self.store),
            clock=TurnClock(self),
            random=Random(seed),
            **{name: Port(self, getattr(self.services, name)) for name in _PORTS},
        )
        # Each has its own ids and its own cache, as each Lambda environment has.
        self._environments = [replace(faulty, ids=Ids()) for _ in range(2)]

    def begin(self, moment):
        """Until now nothing has gone wrong."""
        self.clock.sleep((moment - self.clock.now()).total_seconds())
        self.roughness = self.random.choice([0, 0.2, 1, 1])
        self.agenda.add(self._sweep, moment + SWEEP_EVERY)

    @property
    def environment(self):
        return self.random.choice(self._environments)

    def strikes(self, fault):
        struck = self.random.random() < CHANCES[fault] * self.roughness
        if struck:
            self.faults[fault] += 1
        return struck

    def take_turn(self):
        self._loop.switch()

    def pause(self, seconds):
        """After a conflict. Trying again at once is the harder test."""
        self.take_turn()

    def rest(self, seconds):
        """For an invocation, while the others go on."""
        later = self.clock.now() + timedelta(seconds=seconds)
        self.agenda.add(partial(self.invocations.append, getcurrent()), later)
        self._loop.switch(_WAITING)

    def have_an_outage(self):
        self._down = getattr(self.services, self.random.choice(["store", "store", *_PORTS]))
        self._down_until = self.clock.now() + timedelta(minutes=self.random.uniform(1, 7))
        self.faults["outage"] += 1

    def call(self, call, *arguments):
        self.take_turn()
        if call.__self__ is self._down and self.clock.now() < self._down_until:
            raise ConnectionError("The service is down")
        if self.strikes("crash before a call"):
            raise Killed
        if self.strikes("throttle"):
            raise ConnectionError("Throttled")
        result = call(*arguments)
        if self.strikes("crash after a call"):
            raise Killed
        return result

    def invoke(self, function, *arguments):
        """Once, as Lambda might: a failure is nobody's to retry."""

        def invocation():
            with suppress(Killed, ConnectionError, Conflict):
                function(self.environment, *arguments)

        self.invocations.append(greenlet(invocation, self._loop))

    def persist(self, function, *arguments):
        """Until it answers, as Step Functions and a careful client do."""
        while True:
            with suppress(Killed, ConnectionError, Conflict):
                return function(self.environment, *arguments)
            if self.clock.now() < self._down_until:
                self.rest(40)

    def send(self, function, *arguments):
        self._send(partial(self.invoke, function, *arguments))

    def send_surely(self, function, *arguments):
        """From a source that tries again until it has been heard."""
        self._send(partial(self.persist, function, *arguments))

    def _send(self, deliver):
        """A message comes at least once, and in no order."""
        for _ in range(1 + self.strikes("repeated message")):
            delay = self.random.uniform(0, 90) if self.strikes("delayed message") else 0
            at = self.clock.now() + timedelta(seconds=delay)
            self.agenda.add(deliver, at)

    def _stop_an_execution(self):
        if strands_now := [each for each in self.store.records.values() if type(each) is Strand]:
            strand = self.random.choice(strands_now)
            self.machine.stop(strand.execution)
            if not self.strikes("lost status event"):
                self.send(strands.replace_dead, strand.key, strand.execution)

    def _runner(self, state):
        if "token" in state:
            try:
                return answer_machine(self.environment, state)
            except (Killed, ConnectionError, Conflict):
                self.machine.fail(state["token"], "Lambda.Unknown", "")
                return {}
        if self.strikes("stopped execution"):
            delay = timedelta(seconds=self.random.choice([0, 0.05, 10, 100]))
            self.agenda.add(self._stop_an_execution, self.clock.now() + delay)
        if self.strikes("repeated step"):
            self.send(answer_machine, state)
        return self.persist(answer_machine, state)

    def _wake_up(self, payload):
        if not self.strikes("lost wake-up"):
            self.send(outbox.take_stored, payload["job"])

    def _sweep(self):
        self.invoke(sweep)
        self.agenda.add(self._sweep, self.clock.now() + SWEEP_EVERY)

    def run_until(self, end):
        while self.invocations or self.clock.now() < end:
            self._start_what_is_due()
            if self.invocations:
                self._give_a_turn()
            else:
                until = min(self.agenda.next_at or end, end)
                self.clock.sleep(max((until - self.clock.now()).total_seconds(), 0))

    def _start_what_is_due(self):
        while self.store.stream:
            job = self.store.stream.popleft()
            if not self.strikes("lost stream record"):
                self.send(outbox.take, [job])
        while self.agenda.next_at and self.agenda.next_at <= self.clock.now():
            self.invocations.append(greenlet(self.agenda.pop(), self._loop))

    def _give_a_turn(self):
        invocation = self.invocations.pop(self.random.randrange(len(self.invocations)))
        goes_on = invocation.switch() is not _WAITING and not invocation.dead
        self.clock.sleep(self.TURN_SECONDS)
        if goes_on and self.strikes("stalled invocation"):
            later = self.clock.now() + timedelta(seconds=self.random.uniform(0, 100))
            self.agenda.add(partial(self.invocations.append, invocation), later)
        elif goes_on:
            self.invocations.append(invocation)
        if not self.invocations:
            self._start_what_is_due()

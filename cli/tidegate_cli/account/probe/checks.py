"""What the probe must do on a sound stack.

A check is a generator. Whenever it has to wait, it yields what is to be said if time is now up.
The last finding that it yields is its verdict.
"""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from statistics import median

from tidegate.model.manifest import AssetSpec, Placement
from tidegate.model.probes import PREFIX
from tidegate.model.release import Release
from tidegate_cli.account.deployed import Deployed
from tidegate_cli.account.findings import Finding, failed, not_made, ok, warning
from tidegate_cli.account.probe.release import CHAIN, task_at
from tidegate_cli.account.probe.sources import Sources
from tidegate_cli.client.api import Body, route, run_route

Check = Iterator[Finding]

AWKWARD_KEY = "a b+c=d.csv"
# The sweep takes nothing over sooner, so whatever is quicker came by the main path.
_SWEPT_SECONDS = 30
_PUNCTUAL_SECONDS = 5
# A new rule, and above all a new bucket, is deaf at first.
_AGAIN_SECONDS = 10

_STREAM = "Look at the scheduler's log, and at its mapping from the table's stream."
_UNHEARD = "Look at the watcher's log, and at the permission that lets rules call it."
_WAKE_UPS = "Look at the scheduler's log and in the dead-letter queue."
_NOT_STARTED = {
    "lambda": "Look at the function's state, its reserved concurrency and its subnets.",
    "container": "Look at the cluster's stopped tasks, for the image, the network or the quota.",
    "queue": "Start `tidegate worker` for that profile, or leave this check out.",
}


@dataclass(frozen=True)
class Checks:
    stack: Deployed
    sources: Sources
    release: Release
    tick_at: datetime

    def chain(self) -> Check:
        self._trigger("chain-1")
        runs: list[Body] = []
        for number in range(1, CHAIN + 1):
            remedy = f"{_STREAM} Lambda's RecursiveInvocationsDropped shows if it saw a loop."
            stopped = failed(f"Only {len(runs)} of {CHAIN} DAGs ran.", remedy)
            runs.append((yield from self._success(f"chain-{number}", stopped)))
        hops = [_between(a["start_date"], b["start_date"]) for a, b in pairwise(runs)]
        waits = (_between(a["end_date"], b["start_date"]) for a, b in pairwise(runs))
        yield _swept(max(waits), "A DAG", _STREAM) or ok(f"All {CHAIN} DAGs ran.", median(hops))

    def parallel(self) -> Check:
        self._trigger("parallel")
        run = yield from self._success("parallel", failed("Its run did not succeed.", _STREAM))
        states = self.stack.aws.client("stepfunctions")
        remedy = "A callback does not get through. Look for SendTaskSuccess in the functions' logs."
        while True:
            execution = states.describe_execution(executionArn=run["execution"]["arn"])
            if execution["status"] == "SUCCEEDED":
                break
            yield failed(f"The run has ended, and its execution is {execution['status']}.", remedy)
        late = max(_between(run["end_date"], execution["stopDate"].isoformat()), 0)
        detail = "The first execution ended with its run."
        yield _swept(late, "The execution's end", remedy) or ok(detail, late)

    def executor(self, place: Placement) -> Check:
        run, remedy = self._executors_run, _NOT_STARTED[place.executor]
        path = run_route(run, "taskInstances", task_at(place))
        while (task := self.stack.api.get(path))["state"] != "success":
            if task["state"] == "failed":
                yield failed(f"Its task failed: {task['error']}", remedy)
                return
            why = f", and waits for {task['waiting_for']}" if task["waiting_for"] else ""
            yield failed(f"Its task has not ended{why}.", remedy)
        began = self.stack.api.get(f"{path}/xcomEntries/return_value")["value"]
        asked = datetime.fromisoformat(run["queued_at"]).timestamp()
        yield ok("A task ran, and reached the table, the bucket and the secrets.", began - asked)

    def upload(self) -> Check:
        self.sources.make_bucket()
        unheard = f"{_UNHEARD} A new bucket can take over five minutes to send anything."
        event, sent = yield from self._heard(
            "upload", lambda number: self.sources.upload(f"{number}/{AWKWARD_KEY}"), unheard
        )
        number, _, key = event["extra"]["payload"]["key"].partition("/")
        if key != AWKWARD_KEY:
            remedy = "Keep to letters, digits and / . - _ in keys, and report this as a fault."
            yield failed(f"The key {AWKWARD_KEY!r} arrived as {key or number!r}.", remedy)
            return
        yield from self._started("upload", event, sent[int(number)], f"The key is {key!r}.")

    def event(self) -> Check:
        [watcher] = self._asset("event").event_watchers
        self.sources.make_bus(watcher.pattern)
        event, sent = yield from self._heard(
            "event", lambda number: self.sources.send({"number": number}), _UNHEARD
        )
        moment = sent[event["extra"]["payload"]["detail"]["number"]]
        yield from self._started("event", event, moment, "An event started its DAG.")

    def tick(self) -> Check:
        scheduled = False
        while datetime.now(UTC) < self.tick_at:
            if scheduled := scheduled or bool(self.stack.schedules(PREFIX)):
                yield not_made("Time was up before its tick.", "Give a longer --timeout.")
            else:
                yield failed("No schedule was made for its tick.", _WAKE_UPS)
        run = yield from self._success("tick", failed("Its tick started no run.", _WAKE_UPS))
        late = _between(run["run_after"], run["start_date"])
        if swept := _swept(late, "Its run", _WAKE_UPS):
            yield swept
        elif not scheduled:
            yield not_made("Its tick was too near to need a schedule.", "Run it again.")
        else:
            while self.stack.schedules(PREFIX):
                yield failed("Its used schedule is still there.", "Report this as a fault.")
            if late > _PUNCTUAL_SECONDS:
                yield warning(
                    f"Its run started {late:.0f} s late.", "Look for throttles in Lambda."
                )
            else:
                yield ok("Its run started on time, and its schedule is gone.", late)

    @cached_property
    def _executors_run(self) -> Body:
        return self._trigger("executors")

    def _trigger(self, name: str) -> Body:
        path = route("dags", PREFIX + name, "dagRuns")
        return dict(self.stack.api.post(path, {"logical_date": None}))

    def _success(self, name: str, until_then: Finding) -> Generator[Finding, None, Body]:
        """The DAG's first run to succeed."""
        path = route("dags", PREFIX + name, "dagRuns")
        while not (runs := self.stack.api.get(path, state="success")["dag_runs"]):
            yield until_then
        return dict(min(runs, key=lambda run: datetime.fromisoformat(run["start_date"])))

    def _heard(
        self, name: str, send: Callable[[int], None], remedy: str
    ) -> Generator[Finding, None, tuple[Body, list[datetime]]]:
        """The asset's first event, and when each numbered cause was sent."""
        sent: list[datetime] = []
        while not (events := self._events_of(name)):
            if not sent or (datetime.now(UTC) - sent[-1]).total_seconds() > _AGAIN_SECONDS:
                sent.append(datetime.now(UTC))
                send(len(sent) - 1)
            yield failed(f"No {name} became an asset event.", remedy)
        return min(events, key=lambda event: event["id"]), sent

    def _asset(self, name: str) -> AssetSpec:
        return next(each for each in self.release.manifest.assets if each.ref.name == PREFIX + name)

    def _events_of(self, name: str) -> list[Body]:
        asset_id = self._asset(name).ref.id
        return list(self.stack.api.get("/assets/events", asset_id=asset_id)["asset_events"])

    def _started(self, name: str, event: Body, sent: datetime, detail: str) -> Check:
        run = yield from self._success(name, failed("Its event gave no successful run.", _STREAM))
        swept = _swept(_between(event["timestamp"], run["start_date"]), "Its run", _STREAM)
        yield swept or ok(detail, _between(sent.isoformat(), run["start_date"]))


def _between(earlier: str, later: str) -> float:
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


def _swept(seconds: float, what: str, remedy: str) -> Finding | None:
    if seconds < _SWEPT_SECONDS:
        return None
    return failed(f"{what} was {seconds:.0f} s late, as if left to the sweep.", remedy)

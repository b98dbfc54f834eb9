"""Which runs would given events and times create?"""

import os
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from tidegate.control import dags as pausing
from tidegate.control.assets import events
from tidegate.control.assets.watchers import WrittenObject, object_written
from tidegate.control.consumers import corrections
from tidegate.control.runs import questions, runs
from tidegate.errors import Invalid
from tidegate.memory.clock import VirtualClock
from tidegate.model.events import AssetEvent
from tidegate.model.manifest import AssetRef
from tidegate.model.orders import UNMAPPED, Outcome, WorkOrder
from tidegate.model.prompts import Respondent
from tidegate.model.runs import Run
from tidegate.model.strands import Instance
from tidegate.sdk.assets.assets import Asset
from tidegate.sdk.assets.uris import normalize_uri
from tidegate.sdk.buckets import short_name
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.values import json_extra
from tidegate.testing.deployment import Folder, of_dags, of_project, unknown
from tidegate.testing.results import Event, RunResult, event_of, results_of
from tidegate.testing.stack import Moment, WorkingStack, moment_in
from tidegate.testing.watching import is_watched


class Simulation:
    """DAGs, or a project's folder, deployed at `now` on a clock that only `advance` moves.

    Each call returns once all that follows from it has happened. Tasks succeed without running,
    unless `run_tasks` is set, and each try takes `task_duration`. An asset's checks do run, unless
    `run_checks` is off. No watcher is polled.

    Each try has a process of its own, as in a stack, unless the test seems to watch its tasks from
    the inside, with a mock or a variable that they share. `isolate` decides that instead.
    """

    def __init__(
        self,
        dags: DAG | Iterable[DAG] | Folder,
        *,
        now: Moment | None = None,
        run_tasks: bool = False,
        run_checks: bool = True,
        task_duration: timedelta = timedelta(),
        isolate: bool | None = None,
    ) -> None:
        given: list[DAG] = []
        if isinstance(dags, str | os.PathLike):
            self._deployment = of_project(dags)
        else:
            given = [dags] if isinstance(dags, DAG) else list(dags)
            self._deployment = of_dags(given)
        self._run_tasks = run_tasks
        self._numbers = count(1)
        # For each task, the outcome that it has been told to have, and for how many more tries.
        self._forced: dict[tuple[str, str], tuple[Outcome, int | None]] = {}
        clock = VirtualClock(self._moment(now or datetime.now(UTC)))
        self._stack = WorkingStack(
            self._deployment,
            clock,
            self._stand_in,
            callbacks=run_tasks,
            checks=run_checks,
            isolate=(lambda: not is_watched(given)) if isolate is None else lambda: isolate,
        )
        self._stack.machine.work_takes = task_duration

    @property
    def now(self) -> datetime:
        return self._stack.clock.now()

    def advance(self, *, to: Moment | None = None, by: timedelta | None = None) -> None:
        """A time with no offset is in the project's time zone."""
        if (to is None) == (by is None):
            raise Invalid("Give advance either to= or by=.")
        end = self.now + (by or timedelta()) if to is None else self._moment(to)
        if end < self.now:
            raise Invalid(f"Time cannot go back from {self.now} to {end}.")
        self._stack.run_until(end)

    def emit(
        self,
        asset: Asset | str,
        extra: dict[str, Any] | None = None,
        *,
        partition_key: str | None = None,
        dedup_key: str | None = None,
    ) -> Event:
        """Record an event on an asset, which may be given by its name or URI."""
        ref = self._asset(asset)
        extra = json_extra(ref.name, extra or {})
        events.check_extra(extra)
        events.check_partition_key(partition_key)
        key = events.chosen_dedup_key("api", dedup_key, partition_key)
        new = events.NewEvent(asset=ref, extra=extra, partition_key=partition_key, dedup_key=key)
        return self._settled(events.emit(self._stack.services, new))

    def release(self, event: Event) -> Event:
        """Deliver a quarantined event."""
        return self._settled(corrections.release(self._stack.services, event.id, None))

    def alerts(self) -> list[str]:
        """The subject of each alert so far, such as that an asset is late."""
        self._stack.settle()
        return [subject for subject, _ in self._stack.alerts.sent]

    def upload(self, uri: str, *, size: int = 0) -> list[Event]:
        """Tell the watchers that an object was written. No object is."""
        bucket, _, key = uri.removeprefix("s3://").partition("/")
        if not (uri.startswith("s3://") and bucket and key):
            raise Invalid(f"{uri!r} is not an object's address, such as s3://bucket/key.")
        written = WrittenObject(
            bucket=bucket,
            short_bucket=short_name(bucket),
            key=key,
            size=size,
            sequencer=str(next(self._numbers)),
        )
        recorded = object_written(self._stack.services, written)
        self._stack.settle()
        return [self._settled(event) for event in recorded]

    def trigger(
        self,
        dag_id: str,
        *,
        logical_date: Moment | None = None,
        conf: dict[str, Any] | None = None,
        partition_key: str | None = None,
    ) -> RunResult:
        timezone = self._deployment.spec(dag_id).timezone
        request = runs.RunRequest(
            # The usual id is the time, which here is the same for one call after another.
            run_id=f"manual__{next(self._numbers)}",
            logical_date=moment_in(timezone, logical_date) if logical_date else None,
            conf=conf or {},
            partition_key=partition_key,
        )
        run = runs.trigger(self._stack.services, dag_id, request)
        return next(each for each in self.runs(dag_id) if each.run_id == run.run_id)

    def answer(
        self,
        run: RunResult,
        task_id: str,
        *options: str,
        params: dict[str, Any] | None = None,
        map_index: int = UNMAPPED,
    ) -> RunResult:
        """Answer what a human-in-the-loop task asks, whoever it is assigned to."""
        self._stack.settle()
        instance, by = Instance(task_id, map_index), Respondent(id="test", name="test")
        services = self._stack.services
        questions.answer(services, run.dag_id, run.run_id, instance, options, params or {}, by)
        return next(each for each in self.runs(run.dag_id) if each.run_id == run.run_id)

    def pause(self, dag_id: str) -> None:
        self._stack.settle()
        pausing.set_paused(self._stack.services, dag_id, paused=True)

    def unpause(self, dag_id: str) -> None:
        pausing.set_paused(self._stack.services, dag_id, paused=False)
        self._stack.settle()

    def fail(self, dag_id: str, task_id: str, *, times: int | None = None) -> None:
        """Have the task's next tries fail: so many, or all."""
        failure = Outcome(state="failed", error="The simulation was told to fail it.")
        self._force(dag_id, task_id, failure, times)

    def skip(self, dag_id: str, task_id: str, *, times: int | None = None) -> None:
        self._force(dag_id, task_id, Outcome(state="skipped"), times)

    def runs(self, dag_id: str) -> list[RunResult]:
        """Oldest first."""
        self._deployment.spec(dag_id)
        self._stack.settle()
        found = (run for run in self._stack.all(Run) if run.dag_id == dag_id)
        return results_of(self._stack, sorted(found, key=lambda run: run.run_after))

    def events(self, asset: Asset | str) -> list[Event]:
        """Oldest first."""
        ref = self._asset(asset)
        self._stack.settle()
        return [event_of(each) for each in self._stack.all(AssetEvent) if each.asset.id == ref.id]

    def _settled(self, event: AssetEvent) -> Event:
        self._stack.settle()
        return event_of(self._stack.store.get(event.key) or event)

    def _force(self, dag_id: str, task_id: str, outcome: Outcome, times: int | None) -> None:
        graph = self._stack.services.catalog.graph(self._deployment.spec(dag_id).graph)
        if task_id not in graph.positions:
            raise unknown("task", task_id, graph.positions)
        self._forced[dag_id, task_id] = (outcome, times)

    def _stand_in(self, order: WorkOrder) -> Outcome | None:
        task = (order.dag_id, order.task_id)
        outcome, times = self._forced.get(task, (None, 0))
        if outcome and (times is None or times > 0):
            self._forced[task] = (outcome, times and times - 1)
            return outcome
        return None if self._run_tasks else self._stack.assumed_success(order)

    def _asset(self, asset: Asset | str) -> AssetRef:
        refs = [spec.ref for spec in self._deployment.release.manifest.assets]
        known = {ref.uri: ref for ref in refs} | {ref.name: ref for ref in refs}
        name = asset if isinstance(asset, str) else asset.uri
        if ref := known.get(name) or known.get(normalize_uri(name)):
            return ref
        raise unknown("asset", name, known)

    def _moment(self, given: Moment) -> datetime:
        return moment_in(self._deployment.settings.timezone, given)

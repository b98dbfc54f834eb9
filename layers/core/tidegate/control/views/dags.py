"""DAGs: those of the deployed release, and the retired ones whose history stays."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from tidegate.control import timetables
from tidegate.control.dags import Dag, read_dag
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.control.views.reading import IndexRange
from tidegate.model.dags import CurrentRelease, DagState
from tidegate.model.manifest import DagSpec, Graph, Manifest
from tidegate.model.record import Index, shards
from tidegate.model.ticks import CUSTOM, Coming, Tick


@dataclass(frozen=True)
class DagView:
    dag: Dag
    deployed_at: datetime | None
    # Known only for a built-in timetable: a list does not wait for workers.
    next_tick: Tick | None


class Dags:
    """The DAGs as one request sees them. A DAG's state is read only once it is asked for."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._reads = Transaction(services)
        self._release = self._reads.get(CurrentRelease.at())
        self._deployed = services.catalog.resolve(self._release)

    @property
    def manifest(self) -> Manifest:
        return self._deployed.manifest

    def graph(self, dag_id: str) -> Graph:
        return self._services.catalog.graph(self.spec(dag_id).graph)

    def get(self, dag_id: str) -> Dag:
        return read_dag(self._reads, dag_id, self._deployed)

    def spec(self, dag_id: str) -> DagSpec:
        return self._deployed.manifest.dags.get(dag_id) or self.get(dag_id).spec

    def display_name(self, dag_id: str) -> str:
        return self.spec(dag_id).display_name or dag_id

    def specs(self, *, retired_too: bool) -> list[DagSpec]:
        """In the order of their ids."""
        ids = set(self._deployed.manifest.dags)
        if retired_too:
            stored = IndexRange(self._services.store, DagState, Index.BY_KIND, shards("dags"))
            retired = {state.dag_id for state in stored.records()} - ids
            self._reads.fetch(map(DagState.at, retired))
            ids |= retired
        return [self.spec(dag_id) for dag_id in sorted(ids)]

    def get_many(self, specs: Sequence[DagSpec]) -> list[Dag]:
        self._reads.fetch(DagState.at(spec.dag_id) for spec in specs)
        return [self.get(spec.dag_id) for spec in specs]

    def views(self, dags: Sequence[Dag]) -> list[DagView]:
        deployed_at = self._release.registered_at if self._release else None
        return [
            DagView(dag, None if dag.state.retired else deployed_at, self._next_tick(dag))
            for dag in dags
        ]

    def coming(self, dag: Dag, limit: int) -> tuple[Tick, ...]:
        """The ticks after now, also of a DAG that is paused. A custom timetable takes a worker."""
        if not (dag.spec.time and dag.state.watermark and limit):
            return ()
        question = Coming(watermark=dag.state.watermark, now=self._reads.now, limit=limit)
        return timetables.ask(self._services, dag, question).ticks

    def _next_tick(self, dag: Dag) -> Tick | None:
        due, schedule, watermark = next_run_after(dag), dag.spec.time, dag.state.watermark
        if not (due and schedule and watermark) or schedule.timetable == CUSTOM:
            return None
        question = Coming(watermark=watermark, now=due - timedelta(microseconds=1), limit=1)
        ticks = timetables.ask(self._services, dag, question).ticks
        return next((tick for tick in ticks if tick.run_after == due), None)


def next_run_after(dag: Dag) -> datetime | None:
    # While its timetable fails, nobody knows when the DAG is due.
    return None if dag.state.timetable_error else dag.state.next_tick

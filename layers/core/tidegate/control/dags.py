"""A DAG's state: keeping it in line with the deployed release, and pausing."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from difflib import get_close_matches

from tidegate.control.catalog import Deployed
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import NotFound
from tidegate.model import codec
from tidegate.model.dags import NEVER, CurrentRelease, DagState, Pause
from tidegate.model.jobs import Evaluate, Resume
from tidegate.model.manifest import DagSpec, Manifest
from tidegate.model.ticks import CUSTOM, Watermark

_PAUSES_KEPT = 8


@dataclass(frozen=True)
class Dag:
    spec: DagSpec
    state: DagState
    # The manifest that `spec` comes from.
    manifest: Manifest
    deployed_at: datetime


def read_dag(tx: Transaction, dag_id: str, deployed: Deployed | None = None) -> Dag:
    """The DAG under the current release. Its state is not written back."""
    catalog = tx.services.catalog
    if deployed is None:
        tx.fetch([DagState.at(dag_id), CurrentRelease.at()])
        deployed = catalog.resolve(tx.get(CurrentRelease.at()))
    state = tx.get(DagState.at(dag_id))
    if state and state.release > deployed.number:
        deployed = catalog.deployed()
    if spec := deployed.manifest.dags.get(dag_id):
        spec = _with_first_start(spec, state, deployed)
        state = _under_release(state, spec, deployed, tx.now)
        return Dag(spec, state, deployed.manifest, deployed.registered_at)
    if state is None:
        near = get_close_matches(dag_id, deployed.manifest.dags, n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise NotFound(f"There is no DAG {dag_id!r}.{hint}")
    # Retired: nothing starts it any more, but the runs it already has go on.
    manifest = catalog.manifest(state.manifest)
    state = replace(state, retired=True, release=deployed.number, schedule=None, next_tick=None)
    spec = replace(manifest.dags[dag_id], time=None, assets=None)
    return Dag(spec, state, manifest, deployed.registered_at)


def _with_first_start(spec: DagSpec, state: DagState | None, deployed: Deployed) -> DagSpec:
    """Or else each deploy would put the next tick of a fixed step off again."""
    time, first = spec.time, state.first_start if state and spec.moving_start else None
    if time and time.start_date and first and first < time.start_date <= deployed.registered_at:
        return replace(spec, time=replace(time, start_date=first))
    return spec


def _under_release(
    state: DagState | None, spec: DagSpec, deployed: Deployed, now: datetime
) -> DagState:
    if state is None:
        pauses = (Pause(start=NEVER),) if spec.start_paused else ()
        state = DagState(dag_id=spec.dag_id, created_at=now, release=0, manifest="", pauses=pauses)
    if state.release == deployed.number:
        return state
    schedule = codec.digest(codec.encode(spec.time)) if spec.time else None
    if schedule != state.schedule:
        # A tick whose wake-up is late must survive the deploy that comes in between.
        overdue = state.next_tick and state.next_tick - timedelta(microseconds=1)
        state = _active_since(replace(state, schedule=schedule), min(overdue or now, now))
    state = replace(state, release=deployed.number, manifest=deployed.digest, retired=False)
    state = replace(
        state, first_start=spec.time.start_date if spec.time and spec.moving_start else None
    )
    # A custom timetable lives in the code, so it may have changed though its spec has not.
    custom = spec.time is not None and spec.time.timetable == CUSTOM
    return replace(state, next_tick=None, timetable_retry_at=None) if custom else state


def _active_since(state: DagState, moment: datetime) -> DagState:
    last = state.watermark.last if state.watermark else None
    watermark = Watermark(last=last, active_since=moment)
    return replace(state, watermark=watermark, next_tick=None, tick_held=False)


def with_pause(state: DagState, now: datetime, by: str | None = None) -> DagState:
    return replace(
        state, pauses=(*state.pauses, Pause(start=now, by=by))[-_PAUSES_KEPT:], next_tick=None
    )


def without_pause(tx: Transaction, state: DagState) -> DagState:
    tx.later(Evaluate(dag_id=state.dag_id))
    if state.active:
        tx.later(Resume(dag_id=state.dag_id))
    pauses = (*state.pauses[:-1], replace(state.pauses[-1], end=tx.now))
    return _active_since(replace(state, pauses=pauses, unblocked_at=tx.now), tx.now)


def set_paused(services: Services, dag_id: str, paused: bool, by: str | None = None) -> Dag:
    """A paused DAG starts no run and no task. Tasks that are running finish."""

    def decide(tx: Transaction) -> Dag:
        dag = read_dag(tx, dag_id)
        state = dag.state
        if paused == state.paused:
            return dag
        state = with_pause(state, tx.now, by) if paused else without_pause(tx, state)
        tx.put(state)
        return replace(dag, state=state)

    return transact(services, decide)

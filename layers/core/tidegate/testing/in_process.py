"""One run of a DAG's real code, in this process: `tidegate run` and `dag.test()`."""

import json
import os
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import EllipsisType
from typing import Any

from tidegate.control import timetables
from tidegate.control.dags import read_dag
from tidegate.control.runs import questions, runs
from tidegate.control.transaction import Transaction
from tidegate.errors import Invalid
from tidegate.memory.vault import MemoryVault
from tidegate.model.dags import NEVER
from tidegate.model.manifest import DagSpec
from tidegate.model.orders import Outcome, WorkOrder
from tidegate.model.runs import Run, TaskInstance, WaitingRun
from tidegate.model.strands import Instance
from tidegate.model.ticks import Between, LastComplete, TickQuestion
from tidegate.scheduling.timers import whole_second
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.secrets.lookup import Kind, Stored, environment_name
from tidegate.testing.deployment import Deployment, Folder, environment, of_dags, of_project
from tidegate.testing.results import RunResult, results_of
from tidegate.testing.stack import Moment, WorkingStack, moment_in

Pattern = re.Pattern[str] | str

_LONGEST_SLEEP = timedelta(minutes=1)
_LONGEST_INTERVAL = timedelta(days=10 * 366)


def run_dag(
    project: Folder,
    dag_id: str,
    *,
    logical_date: Moment | None = None,
    run_after: Moment | None = None,
    conf: dict[str, Any] | None = None,
    variables: Mapping[str, Any] | None = None,
    connections: Mapping[str, Any] | None = None,
    mark_success_pattern: Pattern | None = None,
) -> RunResult:
    """With no `logical_date`, a timed DAG gets its last complete interval."""
    with _given(variables, connections) as vault:
        deployment = of_project(project)
        request = _request(deployment.spec(dag_id), logical_date, run_after, conf)
        request = replace(request, last_interval=True)
        return _run(deployment, dag_id, request, mark_success_pattern, vault)


def test_dag(
    dag: DAG,
    run_after: Moment | None = None,
    logical_date: Moment | EllipsisType | None = ...,
    run_conf: dict[str, Any] | None = None,
    conn_file_path: Folder | None = None,
    variable_file_path: Folder | None = None,
    use_executor: bool = False,
    mark_success_pattern: Pattern | None = None,
    execution_date: Moment | None = None,
) -> RunResult:
    """Takes the arguments of Airflow's `dag.test()`. As there, the run is dated now by default."""
    if use_executor:
        raise Invalid("dag.test() runs tasks in this process. For workers, use `tidegate dev`.")
    variables, connections = _read(variable_file_path), _read(conn_file_path)
    with _given(variables, connections) as vault:
        deployment = of_dags([dag])
        date = execution_date or datetime.now(UTC) if logical_date is ... else logical_date
        request = _request(deployment.spec(dag.dag_id), date, run_after, run_conf)
        return _run(deployment, dag.dag_id, request, mark_success_pattern, vault)


def _read(path: Folder | None) -> dict[str, Any]:
    try:
        values = json.loads(Path(path).read_bytes()) if path else {}
    except ValueError:
        values = None
    if not isinstance(values, dict):
        raise Invalid(f"{path} must hold one JSON object. YAML and .env files are not read.")
    return values


@dataclass
class _BehindEnvironment(MemoryVault):
    """The variables that a test gives lie in the environment, which would hide a task's change."""

    given: Collection[str] = ()

    def keep(self, kind: Kind, key: str, value: Stored) -> None:
        self.forget(kind, key)
        super().keep(kind, key, value)

    def forget(self, kind: Kind, key: str) -> bool:
        name = environment_name(kind, key)
        was_given = name in self.given and os.environ.pop(name, None) is not None
        return super().forget(kind, key) or was_given


@contextmanager
def _given(
    variables: Mapping[str, Any] | None, connections: Mapping[str, Any] | None
) -> Iterator[MemoryVault]:
    named = _named("variables", variables) | _named("connections", connections)
    with environment(named):
        yield _BehindEnvironment(given=named)


def _named(kind: Kind, values: Mapping[str, Any] | None) -> dict[str, str]:
    return {
        environment_name(kind, key): value if isinstance(value, str) else json.dumps(value)
        for key, value in (values or {}).items()
    }


def _request(
    spec: DagSpec, date: Moment | None, run_after: Moment | None, conf: dict[str, Any] | None
) -> runs.RunRequest:
    return runs.RunRequest(
        logical_date=moment_in(spec.timezone, date) if date else None,
        run_after=moment_in(spec.timezone, run_after) if run_after else None,
        conf=conf or {},
    )


class _SkippingClock:
    """The real time, plus what has been skipped."""

    def __init__(self) -> None:
        self._skipped = timedelta()

    def now(self) -> datetime:
        return datetime.now(UTC) + self._skipped

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def skip_to(self, moment: datetime) -> None:
        self._skipped += max(moment - self.now(), timedelta())


def _run(
    deployment: Deployment,
    dag_id: str,
    request: runs.RunRequest,
    assumed: Pattern | None,
    vault: MemoryVault,
) -> RunResult:
    def stand_in(order: WorkOrder) -> Outcome | None:
        if not (assumed and re.fullmatch(assumed, order.task_id)):
            return None
        print(f"Marking {order.task_id} a success without running it")
        return stack.assumed_success(order)

    clock = _SkippingClock()
    stack: WorkingStack = WorkingStack(_unscheduled(deployment), clock, stand_in, vault=vault)
    run = runs.trigger(stack.services, dag_id, _dated(stack, deployment.spec(dag_id), request))
    stack.settle()
    told: set[str] = set()
    while not all(each.ended for each in stack.all(Run)):
        if _give_up_a_question(stack):
            continue
        moment, message = _next_wait(stack)
        if moment or (message and message not in told):
            told.add(message)
            print(message, flush=True)
        if moment:
            clock.skip_to(moment)
            stack.settle()
        else:
            stack.wait(_LONGEST_SLEEP)
    return results_of(stack, [each for each in stack.all(Run) if each.key == run.key])[0]


def _give_up_a_question(stack: WorkingStack) -> bool:
    asking = next((t for t in stack.all(TaskInstance) if t.state == "awaiting_input"), None)
    if asking:
        print(
            f"{asking.task_id} waits for {asking.waiting_for}. Nobody can answer in this process, "
            "so it goes on as if its time were up. To pass over it, mark it a success."
        )
        instance = Instance(asking.task_id, asking.map_index)
        questions.give_up(stack.services, asking.dag_id, asking.run_id, instance)
        stack.settle()
    return asking is not None


def _unscheduled(deployment: Deployment) -> Deployment:
    """No tick and no event starts a run. Timetables stay, to give a dated run its interval."""
    release = deployment.release
    dags = {
        dag_id: replace(
            spec,
            time=spec.time and replace(spec.time, end_date=NEVER),
            assets=None,
            start_paused=False,
        )
        for dag_id, spec in release.manifest.dags.items()
    }
    # No upload is announced here, so sensors must poll for their keys.
    assets = tuple(replace(asset, watchers=()) for asset in release.manifest.assets)
    manifest = replace(release.manifest, dags=dags, assets=assets, sensed_objects=())
    return replace(deployment, release=replace(release, manifest=manifest))


def _dated(stack: WorkingStack, spec: DagSpec, request: runs.RunRequest) -> runs.RunRequest:
    """The interval comes from the DAG's real schedule, which the stack lacks."""
    if request.last_interval and (question := _tick_wanted(spec, request, stack.clock.now())):
        dag = replace(read_dag(Transaction(stack.services), spec.dag_id), spec=spec)
        for tick in timetables.ask(stack.services, dag, question).ticks:
            interval = (tick.interval_start, tick.interval_end)
            request = replace(request, logical_date=tick.logical_date, data_interval=interval)
    return replace(request, last_interval=False)


def _tick_wanted(spec: DagSpec, request: runs.RunRequest, now: datetime) -> TickQuestion | None:
    if not spec.time:
        return None
    if not (date := request.logical_date):
        return LastComplete(now=request.run_after or now)
    # In Airflow 2, a run by hand would cover the interval before the one that this date stands for.
    if spec.time.semantics == "airflow2" and spec.time.periodic:
        return Between(start=date, end=date, now=max(now, date) + _LONGEST_INTERVAL, limit=1)
    return None


def _next_wait(stack: WorkingStack) -> tuple[datetime | None, str]:
    """What to tell the user, with the moment to skip to if the wait is only for the clock."""
    now = stack.clock.now()
    active = {(run.dag_id, run.run_id) for run in stack.all(Run) if not run.ended}
    instances = [each for each in stack.all(TaskInstance) if (each.dag_id, each.run_id) in active]
    delays = [
        (whole_second(each.retry_at), f"Skipping the retry delay of {each.task_id}")
        for each in instances
        if each.state == "up_for_retry" and each.retry_at
    ]
    delays += [
        (whole_second(each.run_after), f"Skipping ahead to when {each.dag_id} may start")
        for each in stack.all(WaitingRun)
    ]
    if coming := [delay for delay in delays if delay[0] > now]:
        return min(coming)
    waiting = [(each, each.deferral) for each in instances if each.deferral and each.waiting_for]
    if waiting and all(wait.topics and wait.until > now for _, wait in waiting):
        first, wait = min(waiting, key=lambda each: each[1].until)
        if wait.until - now > _LONGEST_SLEEP:
            return whole_second(wait.until), (
                f"{first.task_id} waits for {first.waiting_for}, which cannot come in this "
                "process. Skipping to its timeout. To pass over it, mark it a success."
            )
    waits = (
        f"{each.task_id} waits for {each.waiting_for}" for each in instances if each.waiting_for
    )
    return None, "\n".join(waits)

"""Clearing and marking runs and task instances."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, Self

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field, model_validator

from tidegate import limits
from tidegate.control.runs import clearing, stopping
from tidegate.control.views.dags import Dags
from tidegate.control.views.instances import views_of
from tidegate.control.views.markers import with_dependents
from tidegate.control.views.runs import get_run
from tidegate.control.views.targets import find_targets, runs_around, runs_dated
from tidegate.errors import AlreadyExists, Invalid, Refused
from tidegate.model.runs import Run
from tidegate.model.strands import Instance
from tidegate.scheduling.selection import Selection
from tidegate.scheduling.trigger_rules import Mark
from tidegate_functions.api.dags import DAG
from tidegate_functions.api.filters import Moment, in_utc, zone_of
from tidegate_functions.api.instances import INSTANCE, TaskInstance
from tidegate_functions.api.routing import MapIndex, Name, Router
from tidegate_functions.api.runs import RUN, DagRun

router = Router()


class ChangedInstances(BaseModel):
    # The first `limits.LIST_MATCHES`, so that a change that was made always gets its reply.
    task_instances: list[TaskInstance]
    total_entries: int


class RunPatch(BaseModel, extra="forbid"):
    state: Literal["queued", "success", "failed"] | None = None
    note: str | None = Field(default=None, max_length=limits.NOTE_CHARS)


class RunMask(BaseModel):
    update_mask: list[Literal["state", "note"]] = Field(default=[])


class RunClear(BaseModel, extra="forbid"):
    dry_run: bool = True
    only_failed: bool = False
    run_on_latest_version: bool | None = None
    note: str | None = Field(default=None, max_length=limits.NOTE_CHARS)
    only_new: Literal[False] = False


class Reach(BaseModel, extra="forbid"):
    include_upstream: bool = False
    include_downstream: bool = False
    include_past: bool = False
    include_future: bool = False
    # Only a run has a note.
    note: None = None

    def runs_around(self, dag_id: str, run_id: str) -> list[Run]:
        past, future = self.include_past, self.include_future
        return runs_around(router.services, dag_id, run_id, past=past, future=future)


class InstancesClear(Reach):
    dry_run: bool = True
    dag_run_id: str | None = Field(default=None, min_length=1, max_length=limits.ID_CHARS)
    start_date: Moment | None = None
    end_date: Moment | None = None
    task_ids: list[str | tuple[str, int]] | None = Field(default=None, min_length=1)
    only_failed: bool = True
    only_running: bool = False
    run_on_latest_version: bool | None = None
    prevent_running_task: bool = False
    # A cleared task always runs again, which reopens its run.
    reset_dag_runs: Literal[True] = True

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.only_running and self.only_failed and "only_failed" in self.model_fields_set:
            raise ValueError("give only_failed or only_running, not both")
        if self.dag_run_id and (self.start_date or self.end_date):
            raise ValueError("give dag_run_id or a range of dates, not both")
        if (self.include_past or self.include_future) and not self.dag_run_id:
            raise ValueError("include_past and include_future need a dag_run_id")
        return self

    def runs(self, dag_id: str) -> list[Run]:
        if self.dag_run_id:
            return self.runs_around(dag_id, self.dag_run_id)
        local = zone_of(Dags(router.services), dag_id)
        start, end = in_utc(self.start_date, local), in_utc(self.end_date, local)
        if start and end and end < start:
            raise Invalid("end_date is before start_date.")
        return runs_dated(router.services, dag_id, start, end)

    def selection(self) -> Selection:
        named = (each if isinstance(each, str) else Instance(*each) for each in self.task_ids or ())
        return Selection(
            tasks=tuple(named) or None,
            upstream=self.include_upstream,
            downstream=self.include_downstream,
            only_failed=self.only_failed and not self.only_running,
            only_running=self.only_running,
        )


class InstancePatch(Reach):
    new_state: Literal["success", "failed", "skipped"]


class InstanceMask(BaseModel):
    update_mask: list[Literal["new_state"]] = Field(default=[])


class IndexAndMask(InstanceMask):
    map_index: int | None = None


@router.patch(RUN, summary="Mark a run, or set its note")
def patch_run(
    dag_id: Name, dag_run_id: Name, body: RunPatch, query: Annotated[RunMask, Query()]
) -> DagRun:
    given = body.model_fields_set.intersection(query.update_mask or body.model_fields_set)
    run = get_run(router.services, dag_id, dag_run_id)
    if "state" in given and body.state:
        if body.state == "queued":
            raise Refused("A run cannot be marked queued. To run it again, POST to its /clear.")
        run = stopping.mark_run(router.services, dag_id, dag_run_id, body.state, router.caller)
    if "note" in given:
        run = clearing.set_note(router.services, dag_id, dag_run_id, body.note)
    return DagRun.of(run, Dags(router.services))


@router.post(f"{RUN}/cancel", summary="Cancel a run, unless it has ended")
def cancel_run(dag_id: Name, dag_run_id: Name) -> DagRun:
    run = stopping.cancel_run(router.services, dag_id, dag_run_id, router.caller)
    return DagRun.of(run, Dags(router.services))


@router.post(f"{RUN}/clear", summary="Clear a run, so that it runs again")
def clear_run(dag_id: Name, dag_run_id: Name, body: RunClear) -> ChangedInstances | DagRun:
    services, selection = router.services, Selection(only_failed=body.only_failed)
    if body.dry_run:
        [target] = find_targets(services, runs_around(services, dag_id, dag_run_id), selection)
        return _reply([(target.run, list(target.marks))])
    latest = bool(body.run_on_latest_version)
    clearing.clear(services, dag_id, dag_run_id, selection, latest=latest, by=router.caller)
    if body.note is not None:
        clearing.set_note(services, dag_id, dag_run_id, body.note)
    return DagRun.of(get_run(services, dag_id, dag_run_id), Dags(services))


@router.post(f"{DAG}/clearTaskInstances", summary="Clear task instances, so that they run again")
def clear_instances(dag_id: Name, body: InstancesClear) -> ChangedInstances:
    services, latest = router.services, bool(body.run_on_latest_version)
    found = find_targets(services, body.runs(dag_id), body.selection())
    if body.include_downstream:
        found = with_dependents(services, found)
    targets = [target for target in found if target.marks]
    if body.dry_run:
        return _reply([(target.run, list(target.marks)) for target in targets])
    for target in targets if body.prevent_running_task else ():
        if Mark.ACTIVE in target.marks.values():
            raise AlreadyExists(f"A task of run {target.run.run_id!r} is running.")
    clear = partial(clearing.clear, services, latest=latest, by=router.caller)
    return _reply([(t.run, clear(t.run.dag_id, t.run.run_id, t.selection)) for t in targets])


@router.patch(INSTANCE, summary="Mark a task's instances")
def patch_instance(
    dag_id: Name,
    dag_run_id: Name,
    task_id: Name,
    body: InstancePatch,
    query: Annotated[IndexAndMask, Query()],
) -> ChangedInstances:
    return _mark(dag_id, dag_run_id, task_id, query.map_index, body, dry_run=False)


@router.patch(f"{INSTANCE}/dry_run", summary="List what marking a task would change")
def preview_patch(
    dag_id: Name,
    dag_run_id: Name,
    task_id: Name,
    body: InstancePatch,
    query: Annotated[IndexAndMask, Query()],
) -> ChangedInstances:
    return _mark(dag_id, dag_run_id, task_id, query.map_index, body, dry_run=True)


@router.patch(f"{INSTANCE}/<map_index>", summary="Mark a mapped task instance")
def patch_mapped(
    dag_id: Name,
    dag_run_id: Name,
    task_id: Name,
    map_index: MapIndex,
    body: InstancePatch,
    query: Annotated[InstanceMask, Query()],
) -> ChangedInstances:
    return _mark(dag_id, dag_run_id, task_id, map_index, body, dry_run=False)


@router.patch(f"{INSTANCE}/<map_index>/dry_run", summary="List what marking one would change")
def preview_mapped_patch(
    dag_id: Name,
    dag_run_id: Name,
    task_id: Name,
    map_index: MapIndex,
    body: InstancePatch,
    query: Annotated[InstanceMask, Query()],
) -> ChangedInstances:
    return _mark(dag_id, dag_run_id, task_id, map_index, body, dry_run=True)


def _mark(
    dag_id: str, run_id: str, task_id: str, index: int | None, body: InstancePatch, *, dry_run: bool
) -> ChangedInstances:
    services, state = router.services, body.new_state
    selection = Selection(
        with_setups=False,
        tasks=(task_id if index is None else Instance(task_id, index),),
        upstream=body.include_upstream,
        downstream=body.include_downstream,
    )
    changed = []
    for target in find_targets(services, body.runs_around(dag_id, run_id), selection):
        run = target.run
        instances = [each for each, mark in target.marks.items() if mark is not Mark[state.upper()]]
        if instances and not dry_run:
            instances = clearing.mark_tasks(
                services, dag_id, run.run_id, target.selection, state, router.caller
            )
        changed.append((run, instances))
    return _reply(changed)


def _reply(changed: Sequence[tuple[Run, list[Instance]]]) -> ChangedInstances:
    """The instances as they are now."""
    dags = Dags(router.services)
    shown: list[TaskInstance] = []
    for run, instances in changed:
        if some := instances[: limits.LIST_MATCHES - len(shown)]:
            views = views_of(router.services, run.dag_id, run.run_id, some)
            shown += [TaskInstance.of(view, dags) for view in views]
    total = sum(len(instances) for _, instances in changed)
    return ChangedInstances(task_instances=shown, total_entries=total)

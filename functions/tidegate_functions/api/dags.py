"""DAGs, their tasks, and pausing."""

from typing import Annotated, Literal

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import AwareDatetime, BaseModel, Field

from tidegate import limits
from tidegate.control.dags import set_paused
from tidegate.control.runs.take_over import take_over
from tidegate.control.views.dags import Dags, DagView, next_run_after
from tidegate.control.views.paging import Page, Selection, page_of
from tidegate.errors import NotFound, Refused
from tidegate.model.manifest import DagSpec, TaskSpec
from tidegate_functions.api.dag_bodies import Dag, DagDetails, PlannedRun, Task
from tidegate_functions.api.filters import fits
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging, sorts
from tidegate_functions.api.routing import Name, Router

router = Router()

DAG = "/dags/<dag_id>"

_TASK_ORDERS: Orders[TaskSpec] = {
    "task_id": lambda task: task.task_id,
    "task_display_name": lambda task: task.display_name or task.task_id,
    "operator_name": lambda task: task.operator,
    "trigger_rule": lambda task: task.trigger_rule,
    "retries": lambda task: task.retries,
}


class DagCollection(Collection):
    dags: list[Dag]


class TaskCollection(BaseModel):
    tasks: list[Task]
    total_entries: int


class NextRuns(BaseModel):
    next_runs: list[PlannedRun]
    timezone: str
    is_paused: bool


class DagPatch(BaseModel, extra="forbid"):
    is_paused: bool


class TakeOver(BaseModel, extra="forbid"):
    # Of the last scheduled run elsewhere.
    logical_date: AwareDatetime


class DagQuery(ListQuery):
    dag_id_pattern: str | None = None
    dag_id_prefix_pattern: str | None = None
    dag_display_name_pattern: str | None = None
    dag_display_name_prefix_pattern: str | None = None
    tags: list[str] = Field(default=[])
    tags_match_mode: Literal["any", "all"] = "any"
    owners: list[str] = Field(default=[])
    has_asset_schedule: bool | None = None
    paused: bool | None = None
    exclude_stale: bool = True

    def describes(self, spec: DagSpec) -> bool:
        """Whatever can be told without reading the DAG's state."""
        tagged = all if self.tags_match_mode == "all" else any
        return (
            fits(spec.dag_id, self.dag_id_pattern, self.dag_id_prefix_pattern)
            and fits(
                spec.display_name or spec.dag_id,
                self.dag_display_name_pattern,
                self.dag_display_name_prefix_pattern,
            )
            and (not self.tags or tagged(tag in spec.tags for tag in self.tags))
            and (not self.owners or any(owner in spec.owners for owner in self.owners))
            and self.has_asset_schedule in (None, spec.assets is not None)
        )


class MaskQuery(BaseModel):
    update_mask: list[str] = []

    def check_mask(self) -> None:
        if set(self.update_mask) - {"is_paused"}:
            raise Refused("Only is_paused can be changed. The rest comes from the DAG's file.")


class PatchQuery(DagQuery, MaskQuery):
    pass


@router.get("/dags", summary="List DAGs")
def list_dags(query: Annotated[DagQuery, Query()]) -> DagCollection:
    dags = Dags(router.services)
    page = _select(dags, query)
    views = dags.views(dags.get_many(page.entries))
    return DagCollection(dags=[Dag.of(view) for view in views], **paging(page))


@router.patch("/dags", summary="Pause or unpause one page of the DAGs that match a pattern")
def patch_dags(body: DagPatch, query: Annotated[PatchQuery, Query()]) -> DagCollection:
    query.check_mask()
    if not (query.dag_id_pattern or query.dag_id_prefix_pattern):
        raise Refused("Give dag_id_pattern or dag_id_prefix_pattern. ~ matches every DAG.")
    dags = Dags(router.services)
    page = _select(dags, query)
    changed = [
        set_paused(router.services, spec.dag_id, body.is_paused, router.caller)
        for spec in page.entries
    ]
    return DagCollection(dags=[Dag.of(view) for view in dags.views(changed)], **paging(page))


@router.get(DAG, summary="Get a DAG")
def get_dag(dag_id: Name) -> Dag:
    return Dag.of(_view(dag_id))


@router.patch(DAG, summary="Pause or unpause a DAG")
def patch_dag(dag_id: Name, body: DagPatch, query: Annotated[MaskQuery, Query()]) -> Dag:
    query.check_mask()
    dag = set_paused(router.services, dag_id, body.is_paused, router.caller)
    [view] = Dags(router.services).views([dag])
    return Dag.of(view)


@router.post(f"{DAG}/takeOver", summary="Unpause a DAG, to go on after its last run in Airflow")
def take_over_dag(dag_id: Name, body: TakeOver) -> Dag:
    [view] = Dags(router.services).views([take_over(router.services, dag_id, body.logical_date)])
    return Dag.of(view)


@router.get(f"{DAG}/details", summary="Get a DAG's details")
def get_details(dag_id: Name) -> DagDetails:
    return DagDetails.in_full(_view(dag_id), Dags(router.services).graph(dag_id))


@router.get(f"{DAG}/nextRuns", summary="List the coming ticks of a DAG's time schedule")
def list_next_runs(
    dag_id: Name, limit: Annotated[int, Query(ge=0, le=limits.PREVIEW_SLOTS)] = 5
) -> NextRuns:
    dags = Dags(router.services)
    dag = dags.get(dag_id)
    return NextRuns(
        next_runs=[PlannedRun.of(tick) for tick in dags.coming(dag, limit)],
        timezone=dag.spec.timezone,
        is_paused=dag.state.paused,
    )


@router.get(f"{DAG}/tasks", summary="List a DAG's tasks")
def list_tasks(dag_id: Name, order_by: str = "task_id") -> TaskCollection:
    graph = Dags(router.services).graph(dag_id)
    order = sorts([order_by], _TASK_ORDERS)
    page = page_of(graph.tasks, Selection(keep=bool, order=order, limit=len(graph.tasks)))
    tasks = [Task.of(task, graph) for task in page.entries]
    return TaskCollection(tasks=tasks, total_entries=page.total)


@router.get(f"{DAG}/tasks/<task_id>", summary="Get a task")
def get_task(dag_id: Name, task_id: Name) -> Task:
    graph = Dags(router.services).graph(dag_id)
    if task_id not in graph.positions:
        raise NotFound(f"DAG {dag_id!r} has no task {task_id!r}.")
    return Task.of(graph.task(task_id), graph)


def _view(dag_id: str) -> DagView:
    dags = Dags(router.services)
    [view] = dags.views([dags.get(dag_id)])
    return view


def _select(dags: Dags, query: DagQuery) -> Page[DagSpec]:
    specs = [
        spec for spec in dags.specs(retired_too=not query.exclude_stale) if query.describes(spec)
    ]
    if query.paused is not None or any("next_dagrun" in term for term in query.order_by):
        dags.get_many(specs)  # In a few requests, and not in one for each.
    orders: Orders[DagSpec] = {
        "dag_id": None,
        "dag_display_name": lambda spec: spec.display_name or spec.dag_id,
        "next_dagrun": lambda spec: next_run_after(dags.get(spec.dag_id)),
    }

    def keep(spec: DagSpec) -> bool:
        return query.paused is None or query.paused == dags.get(spec.dag_id).state.paused

    return page_of(specs, query.select(keep, orders))

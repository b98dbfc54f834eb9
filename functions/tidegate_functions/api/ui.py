"""What a console shows on one page, in one request."""

from datetime import datetime
from typing import Annotated, Literal, Self

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from tidegate import limits
from tidegate.control.dags import Dag
from tidegate.control.views import grid, lineage
from tidegate.control.views.assets import Assets, Recency
from tidegate.control.views.dags import Dags, next_run_after
from tidegate.control.views.lineage import EdgeKind, asset_node, dag_node
from tidegate.control.views.overview import overview, waiting_tasks
from tidegate.model.manifest import AssetSpec, alias_id
from tidegate.model.runs import RunState, RunType
from tidegate_functions.api.assets import Freshness
from tidegate_functions.api.dag_bodies import LastRun, schedule_summary
from tidegate_functions.api.dags import DAG
from tidegate_functions.api.events import Event
from tidegate_functions.api.instances import TaskInstance
from tidegate_functions.api.lists import CURSOR_CHARS, bookmark, to_token
from tidegate_functions.api.routing import Name, Router
from tidegate_functions.api.runs import DagRun

router = Router()

NodeKind = Literal["asset", "alias", "unresolved"]


class DagNode(BaseModel):
    node: str
    dag_id: str
    dag_display_name: str
    tags: list[str]
    timetable_summary: str | None
    timetable_error: str | None
    is_paused: bool
    active_runs_count: int
    last_run: LastRun | None
    next_dagrun_run_after: datetime | None
    tick_held: bool

    @property
    def is_failing(self) -> bool:
        last = self.last_run
        return bool(
            self.timetable_error or (last and last.state == "failed" and not last.cancelled)
        )

    @classmethod
    def of(cls, dag: Dag) -> Self:
        spec, state = dag.spec, dag.state
        return cls(
            node=dag_node(spec.dag_id),
            dag_id=spec.dag_id,
            dag_display_name=spec.display_name or spec.dag_id,
            tags=list(spec.tags),
            timetable_summary=schedule_summary(spec),
            timetable_error=state.timetable_error,
            is_paused=state.paused,
            active_runs_count=len(state.active),
            last_run=LastRun.of(state),
            next_dagrun_run_after=next_run_after(dag),
            tick_held=state.tick_held and not state.paused,
        )


class AssetNode(BaseModel):
    node: str
    id: int
    kind: NodeKind
    name: str
    uri: str | None
    watched: bool
    last_event_at: datetime | None
    freshness: Freshness | None

    @classmethod
    def of(cls, spec: AssetSpec, recency: Recency) -> Self:
        watchers = (spec.watchers, spec.event_watchers, spec.queue_watchers, spec.polled_watchers)
        return cls(
            node=asset_node(spec.ref.id),
            id=spec.ref.id,
            kind="asset",
            name=spec.ref.name,
            uri=spec.ref.uri,
            watched=any(watchers),
            last_event_at=recency.latest.timestamp if recency.latest else None,
            freshness=Freshness.of(spec, recency),
        )

    @classmethod
    def named(cls, id: int, name: str, kind: NodeKind) -> Self:
        return cls(
            node=asset_node(id),
            id=id,
            kind=kind,
            name=name,
            uri=None,
            watched=False,
            last_event_at=None,
            freshness=None,
        )


class Edge(BaseModel, from_attributes=True):
    source: str
    target: str
    kind: EdgeKind


class Lineage(BaseModel):
    dags: list[DagNode]
    assets: list[AssetNode]
    edges: list[Edge]


class Counts(BaseModel):
    dags: int
    paused_dags: int
    failing_dags: int
    active_runs: int
    late_assets: int


class Overview(BaseModel):
    now: datetime
    counts: Counts
    failing_dags: list[DagNode]
    failed_runs: list[DagRun]
    running_runs: list[DagRun]
    queued_runs: list[DagRun]
    waiting_tasks: list[TaskInstance]
    late_assets: list[AssetNode]
    quarantined_events: list[Event]
    next_ticks: list[DagNode]


class Waiting(BaseModel):
    task_instances: list[TaskInstance]
    next_cursor: str | None


class GridTask(BaseModel):
    task_id: str
    task_display_name: str
    task_group_id: str | None
    is_mapped: bool


class GridRun(BaseModel):
    dag_run_id: str
    state: RunState
    cancelled: bool
    run_type: RunType
    run_after: datetime
    logical_date: datetime | None
    partition_key: str | None
    start_date: datetime | None
    end_date: datetime | None
    # One for each of the grid's tasks.
    task_states: list[str | None]
    mapped: dict[str, dict[str, int]]

    @classmethod
    def of(cls, column: grid.Column, task_ids: list[str]) -> Self:
        run = column.run
        return cls(
            dag_run_id=run.run_id,
            state=run.state,
            cancelled=run.cancelled,
            run_type=run.run_type,
            run_after=run.run_after,
            logical_date=run.logical_date,
            partition_key=run.partition_key,
            start_date=run.start_date,
            end_date=run.end_date,
            task_states=[column.state_of(task_id) for task_id in task_ids],
            mapped={task_id: dict(counts) for task_id, counts in column.mapped().items()},
        )


class Grid(BaseModel):
    tasks: list[GridTask]
    runs: list[GridRun]
    next_cursor: str | None


class GridQuery(BaseModel):
    limit: int = Field(default=25, ge=1, le=limits.PAGE_ENTRIES)
    cursor: str | None = Field(default=None, max_length=CURSOR_CHARS)


@router.get("/ui/overview", summary="What is failing, late, waiting and due next")
def get_overview(limit: Annotated[int, Query(ge=1, le=limits.OVERVIEW_ENTRIES)] = 10) -> Overview:
    dags = Dags(router.services)
    found = overview(router.services, dags, limit)
    nodes = [DagNode.of(dag) for dag in found.dags]
    failing = [node for node in nodes if node.is_failing]
    due = {n.dag_id: n.next_dagrun_run_after for n in nodes if n.next_dagrun_run_after}
    timed = sorted((n for n in nodes if n.dag_id in due), key=lambda n: due[n.dag_id])
    return Overview(
        now=router.services.clock.now(),
        counts=Counts(
            dags=len(nodes),
            paused_dags=sum(node.is_paused for node in nodes),
            failing_dags=len(failing),
            active_runs=sum(node.active_runs_count for node in nodes),
            late_assets=len(found.late),
        ),
        failing_dags=failing[:limit],
        failed_runs=[DagRun.of(run, dags) for run in found.failed],
        running_runs=[DagRun.of(run, dags) for run in found.running],
        queued_runs=[DagRun.of(run, dags) for run in found.queued],
        waiting_tasks=[TaskInstance.of(view, dags) for view in found.waiting],
        late_assets=[AssetNode.of(*late) for late in found.late[:limit]],
        quarantined_events=[Event.of(view) for view in found.quarantined],
        next_ticks=timed[:limit],
    )


@router.get("/ui/waiting", summary="The tasks that wait, for a page of the running runs")
def get_waiting(cursor: Annotated[str | None, Query(max_length=CURSOR_CHARS)] = None) -> Waiting:
    page, dags = waiting_tasks(router.services, bookmark(cursor, 0)), Dags(router.services)
    return Waiting(
        task_instances=[TaskInstance.of(view, dags) for view in page.entries],
        next_cursor=to_token(page.next) if page.next else None,
    )


@router.get("/ui/lineage", summary="Every deployed DAG and asset, and the edges between them")
def get_lineage() -> Lineage:
    services, dags = router.services, Dags(router.services)
    manifest = dags.manifest
    links = lineage.alias_links(services.store, manifest)
    linked = {link.asset.id: AssetSpec(ref=link.asset) for link in links}
    specs = linked | manifest.assets_by_id
    assets = list(specs.values())
    return Lineage(
        dags=[DagNode.of(dag) for dag in dags.get_many(dags.specs(retired_too=False))],
        assets=[
            *map(AssetNode.of, assets, Assets(services).recency(assets)),
            *(AssetNode.named(alias_id(one.name), one.name, "alias") for one in manifest.aliases),
            *(
                AssetNode.named(id, name, "unresolved")
                for id, name in manifest.unresolved.items()
                if id not in specs
            ),
        ],
        edges=[Edge.model_validate(edge) for edge in lineage.edges(manifest, links)],
    )


@router.get(f"/ui{DAG}/grid", summary="A DAG's latest runs, with the state of every task")
def get_grid(dag_id: Name, query: Annotated[GridQuery, Query()]) -> Grid:
    services = router.services
    current = services.catalog.graph(Dags(services).spec(dag_id).graph)
    columns, following = grid.columns(services, dag_id, bookmark(query.cursor, 0), query.limit)
    # The deployed tasks come first, and then those that only older runs have.
    tasks = {task.task_id: task for task in current.tasks}
    for column in columns:
        for task in column.board.graph.tasks:
            tasks.setdefault(task.task_id, task)
    return Grid(
        tasks=[
            GridTask(
                task_id=task.task_id,
                task_display_name=task.display_name or task.task_id,
                task_group_id=task.group,
                is_mapped=task.expansion is not None,
            )
            for task in tasks.values()
        ],
        runs=[GridRun.of(column, list(tasks)) for column in columns],
        next_cursor=to_token(following) if following else None,
    )

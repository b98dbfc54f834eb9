"""A run as a console shows it, in one request."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from tidegate import limits
from tidegate.control.views.dags import Dags
from tidegate.control.views.holdups import holdups
from tidegate.control.views.instances import InstanceView, whole_run
from tidegate_functions.api.instances import StateFilter, TaskInstance
from tidegate_functions.api.routing import Name, Router
from tidegate_functions.api.runs import RUN, DagRun
from tidegate_functions.api.why import Reason

router = Router()

# With no task named, the one that most needs a look is selected.
_TROUBLE = (
    "failed",
    "cancelled",
    "up_for_retry",
    "awaiting_input",
    "deferred",
    "up_for_reschedule",
    "running",
)


class RunPageQuery(BaseModel):
    task_id: str | None = None
    map_index: int | None = None
    state: StateFilter | Literal["cancelled"] | None = None
    limit: int = Field(default=50, ge=1, le=limits.PAGE_ENTRIES)
    # By default that of the page which holds the selected instance.
    offset: int | None = Field(default=None, ge=0)


class RunPage(BaseModel):
    run: DagRun
    holdups: list[Reason]
    # Of all its instances. "none" is the state of those that have none, and "cancelled"
    # of those that Airflow calls failed because somebody stopped them.
    counts: dict[str, int]
    selected: TaskInstance | None
    task_instances: list[TaskInstance]
    offset: int
    total_entries: int


@router.get(f"/ui{RUN}", summary="A run, what holds it up, and a page of its instances")
def get_run_page(
    dag_id: Name, dag_run_id: Name, query: Annotated[RunPageQuery, Query()]
) -> RunPage:
    services, dags = router.services, Dags(router.services)
    run, views = whole_run(services, dag_id, dag_run_id)
    listed = [view for view in views if query.state in (None, _state(view))]
    selected = _selected(views if query.task_id else listed, query)
    place = next((place for place, view in enumerate(listed) if view is selected), 0)
    offset = place - place % query.limit if query.offset is None else query.offset
    return RunPage(
        run=DagRun.of(run, dags),
        holdups=[
            Reason.model_validate(each) for each in holdups(services, dags.get(dag_id), run, views)
        ],
        counts=Counter(map(_state, views)),
        selected=TaskInstance.of(selected, dags) if selected else None,
        task_instances=[TaskInstance.of(view, dags) for view in listed[offset:][: query.limit]],
        offset=offset,
        total_entries=len(listed),
    )


def _state(view: InstanceView) -> str:
    return "cancelled" if view.cancelled else view.record.state or "none"


def _selected(views: Sequence[InstanceView], query: RunPageQuery) -> InstanceView | None:
    named = [
        view
        for view in views
        if query.task_id in (None, view.record.task_id)
        and query.map_index in (None, view.record.map_index)
    ]
    troubled = [view for state in _TROUBLE for view in named if _state(view) == state]
    begun = [] if query.task_id else [view for view in reversed(named) if view.record.start_date]
    return next(iter(troubled or begun or named), None)

"""Human-in-the-loop details: what tasks have asked people, and their answers."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Self

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from tidegate.control.runs import questions
from tidegate.control.views import instances
from tidegate.control.views.dags import Dags
from tidegate.control.views.questions import QuestionView, list_questions, question_of
from tidegate.model.people import PERSON_PREFIX
from tidegate.model.prompts import Prompt, Respondent
from tidegate.model.strands import Instance
from tidegate_functions.api.callers import Forbidden
from tidegate_functions.api.filters import Moment, Span, among, fits, zone_of
from tidegate_functions.api.instances import INSTANCE, StateFilter, TaskInstance
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging
from tidegate_functions.api.routing import MapIndex, Name, Number, Router, unless_every
from tidegate_functions.api.runs import RUN

router = Router()

_DETAIL = f"{INSTANCE}/<map_index>/hitlDetails"


def _respondent(view: QuestionView) -> Respondent | None:
    return view.question.answer.responded_by if view.question.answer else None


_ORDERS: Orders[QuestionView] = {
    "created_at": None,
    "ti_id": None,
    "subject": lambda view: view.question.prompt.subject,
    "responded_at": lambda view: view.question.answer and view.question.answer.responded_at,
    "responded_by_user_id": lambda view: (by := _respondent(view)) and by.id,
    "responded_by_user_name": lambda view: (by := _respondent(view)) and by.name,
    "dag_id": lambda view: view.question.dag_id,
    "run_id": lambda view: view.question.run_id,
    "run_after": lambda view: view.instance.run.run_after,
    "task_display_name": lambda view: view.instance.task.display_name or view.instance.task.task_id,
    "rendered_map_index": lambda view: view.instance.record.rendered_map_index,
    "task_instance_operator": lambda view: view.instance.task.operator,
    "task_instance_state": lambda view: view.instance.record.state,
}


class HITLUser(BaseModel, from_attributes=True):
    id: str
    name: str


class HITLDetail(BaseModel):
    task_instance: TaskInstance
    subject: str
    body: str | None
    options: list[str]
    defaults: list[str] | None
    multiple: bool
    params: dict[str, Any]
    assigned_users: list[HITLUser]
    created_at: datetime
    response_received: bool
    responded_by_user: HITLUser | None
    responded_at: datetime | None
    chosen_options: list[str] | None
    params_input: dict[str, Any]
    # Beyond Airflow: when its time is up.
    due_at: datetime | None

    @classmethod
    def of(cls, view: QuestionView, dags: Dags) -> Self:
        prompt, answer, by = view.question.prompt, view.question.answer, _respondent(view)
        return cls(
            task_instance=TaskInstance.of(view.instance, dags),
            subject=prompt.subject,
            body=prompt.body,
            options=list(prompt.options),
            defaults=None if prompt.defaults is None else list(prompt.defaults),
            multiple=prompt.multiple,
            params={
                name: {"value": it.default, "description": it.description, "schema": it.constraints}
                for name, it in prompt.params.items()
            },
            assigned_users=[HITLUser.model_validate(each) for each in prompt.assigned],
            created_at=view.question.asked_at,
            response_received=answer is not None,
            responded_by_user=HITLUser.model_validate(by) if by else None,
            responded_at=answer.responded_at if answer else None,
            chosen_options=list(answer.chosen_options) if answer else None,
            params_input=answer.params_input if answer else {},
            due_at=view.question.due_at,
        )


class HITLDetailCollection(Collection):
    hitl_details: list[HITLDetail]


class HITLAnswer(BaseModel, extra="forbid"):
    chosen_options: list[str] = Field(min_length=1)
    params_input: dict[str, Any] | None = None


class HITLDetailResponse(BaseModel, from_attributes=True):
    responded_by: HITLUser
    responded_at: datetime
    chosen_options: list[str]
    params_input: dict[str, Any]


class HITLQuery(ListQuery):
    state: list[StateFilter] = Field(default=[])
    response_received: bool | None = None
    responded_by_user_id: list[str] = Field(default=[])
    responded_by_user_name: list[str] = Field(default=[])
    subject_search: str | None = None
    body_search: str | None = None
    dag_id_pattern: str | None = None
    dag_id_prefix_pattern: str | None = None
    task_id: str | None = None
    task_id_pattern: str | None = None
    task_id_prefix_pattern: str | None = None
    map_index: int | None = None
    created_at_gte: Moment | None = None
    created_at_gt: Moment | None = None
    created_at_lte: Moment | None = None
    created_at_lt: Moment | None = None


@router.get(f"{RUN}/hitlDetails", summary="List what tasks have asked people")
def list_details(
    dag_id: Name, dag_run_id: Name, query: Annotated[HITLQuery, Query()]
) -> HITLDetailCollection:
    dags, of_dag, of_run = Dags(router.services), unless_every(dag_id), unless_every(dag_run_id)
    created = Span.of(query, "created_at", zone_of(dags, of_dag))

    def keep(view: QuestionView) -> bool:
        question, record, by = view.question, view.instance.record, _respondent(view)
        return (
            of_dag in (None, record.dag_id)
            and of_run in (None, record.run_id)
            and query.task_id in (None, record.task_id)
            and query.map_index in (None, record.map_index)
            and query.response_received in (None, question.answer is not None)
            and question.asked_at in created
            and among(record.state, query.state)
            and among(by and by.id, query.responded_by_user_id)
            and among(by and by.name, query.responded_by_user_name)
            and fits(question.prompt.subject, query.subject_search)
            and fits(question.prompt.body, query.body_search)
            and fits(record.dag_id, query.dag_id_pattern, query.dag_id_prefix_pattern)
            and fits(record.task_id, query.task_id_pattern, query.task_id_prefix_pattern)
        )

    selection, unanswered = query.select(keep, _ORDERS), query.response_received is False
    page = list_questions(router.services, of_dag, of_run, selection, unanswered=unanswered)
    found = [HITLDetail.of(view, dags) for view in page.entries]
    return HITLDetailCollection(hitl_details=found, **paging(page))


@router.get(_DETAIL, summary="Get what a task has asked")
def get_detail(dag_id: Name, dag_run_id: Name, task_id: Name, map_index: MapIndex) -> HITLDetail:
    services = router.services
    view = instances.get_instance(services, dag_id, dag_run_id, Instance(task_id, map_index))
    return HITLDetail.of(question_of(services, view), Dags(services))


@router.get(f"{_DETAIL}/tries/<try_number>", summary="Get what one try has asked")
def get_detail_of_try(
    dag_id: Name, dag_run_id: Name, task_id: Name, map_index: MapIndex, try_number: Number
) -> HITLDetail:
    services = router.services
    view = instances.get_tried(services, dag_id, dag_run_id, Instance(task_id, map_index))
    return HITLDetail.of(question_of(services, instances.get_try(view, try_number)), Dags(services))


@router.patch(_DETAIL, summary="Answer what a task has asked")
def answer(
    dag_id: Name, dag_run_id: Name, task_id: Name, map_index: MapIndex, body: HITLAnswer
) -> HITLDetailResponse:
    caller = router.caller or "anonymous"
    is_person = caller.startswith(PERSON_PREFIX)
    name = caller.removeprefix(PERSON_PREFIX) if is_person else caller.rpartition("/")[2]
    by = Respondent(id=caller, name=name)
    given = questions.answer(
        router.services,
        dag_id,
        dag_run_id,
        Instance(task_id, map_index),
        body.chosen_options,
        body.params_input or {},
        by,
        admit=partial(_require_assigned, by),
    )
    return HITLDetailResponse.model_validate(given)


def _require_assigned(caller: Respondent, prompt: Prompt) -> None:
    """An assigned user's id is a person's email address, or a role's name or ARN."""
    ids = [each.id for each in prompt.assigned]
    if ids and not {caller.id.lower(), caller.name.lower()} & {each.lower() for each in ids}:
        raise Forbidden(
            f"{caller.id} may not answer this. The ids of its assigned_users are {', '.join(ids)}."
        )

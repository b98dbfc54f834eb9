"""The questions that tasks have put to people, in the order in which they were asked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

from tidegate.control.runs.questions import key_of
from tidegate.control.runs.runs import require_run
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.control.views.instances import InstanceView, views_of
from tidegate.control.views.paging import Page, Row, Selection, page_of, page_through
from tidegate.control.views.reading import IndexRange
from tidegate.errors import NotFound
from tidegate.model.questions import ALL_QUESTIONS, UNANSWERED, Question
from tidegate.model.record import Index, Key, shards
from tidegate.model.strands import Instance

_AT_ONCE = 100


@dataclass(frozen=True)
class QuestionView:
    question: Question
    instance: InstanceView


def question_of(services: Services, instance: InstanceView) -> QuestionView:
    """That of the try which the view shows."""
    record = instance.record
    if record.state is None or (question := services.store.get(key_of(record))) is None:
        raise NotFound(f"Task {record.task_id!r} has asked nothing in this try.")
    return QuestionView(question, instance)


def list_questions(
    services: Services,
    dag_id: str | None,
    run_id: str | None,
    selection: Selection[QuestionView],
    *,
    unanswered: bool = False,
) -> Page[QuestionView]:
    """Those of each instance's current try. `unanswered` may narrow what is read, and no more."""
    store = services.store
    if dag_id and run_id:
        require_run(Transaction(services), dag_id, run_id)
        asked = sorted(store.query(Question.of_run(dag_id, run_id)), key=lambda q: q.asked_at)
        return page_of(filter(None, _current(services, asked)), selection)
    if unanswered:
        listing = IndexRange(store, Question, Index.BY_STATE, shards(UNANSWERED))
    elif dag_id:
        listing = IndexRange(store, Question, Index.BY_OWNER, [Question.listing_of(dag_id)])
    else:
        listing = IndexRange(store, Question, Index.BY_KIND, shards(ALL_QUESTIONS))
    return page_through(partial(_rows, services, listing), selection)


def _rows(
    services: Services, listing: IndexRange[Question], after: str | None, descending: bool
) -> Iterator[Row[QuestionView]]:
    rows = listing.rows(after, descending)
    while some := dict(islice(rows, _AT_ONCE)):
        yield from zip(some, _current(services, list(some.values())), strict=True)


def _current(services: Services, questions: Sequence[Question]) -> list[QuestionView | None]:
    """None in the place of each that an earlier try asked."""
    by_run: dict[tuple[str, str], list[Instance]] = defaultdict(list)
    for question in questions:
        by_run[question.dag_id, question.run_id].append(question.instance)
    views: dict[Key[Question], InstanceView] = {}
    for run, instances in by_run.items():
        # The index may still list those of a run that is past the retention.
        with suppress(NotFound):
            views |= {key_of(v.record): v for v in views_of(services, *run, instances)}
    return [
        QuestionView(each, view) if (view := views.get(each.key)) and view.record.state else None
        for each in questions
    ]

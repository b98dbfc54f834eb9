"""Asking a DAG's timetable. A user's own timetable is user code, so a worker evaluates it."""

from datetime import datetime

from pydantic import ValidationError

from tidegate.control.dags import Dag
from tidegate.control.services import Services
from tidegate.errors import Invalid, Refused
from tidegate.model import codec
from tidegate.model.orders import TimetableOrder, TimetableReply
from tidegate.model.ticks import CUSTOM, TickAnswer, TickQuestion
from tidegate.scheduling.ticks import anchor_of, answer
from tidegate.timetables.resolve import restore


def anchor(dag: Dag) -> datetime | None:
    """A moment that the DAG's own ticks pass through, if they are a fixed step apart."""
    schedule, watermark = dag.spec.time, dag.state.watermark
    if schedule is None or watermark is None or schedule.timetable == CUSTOM:
        return None
    return anchor_of(restore(schedule), schedule, watermark)


def ask(services: Services, dag: Dag, question: TickQuestion) -> TickAnswer:
    spec, schedule = dag.spec, dag.spec.time
    if schedule is None:
        raise Invalid(f"DAG {spec.dag_id!r} has no time schedule.")
    if schedule.timetable != CUSTOM:
        return answer(restore(schedule), schedule, question)
    order = TimetableOrder(
        dag_id=spec.dag_id,
        code=dag.manifest.code,
        file=spec.file,
        schedule=schedule,
        question=question,
    )
    try:
        reply = codec.from_plain(TimetableReply, services.workers.ask(codec.to_plain(order)))
    except ValidationError:
        raise Refused(f"The timetable of {spec.dag_id!r} gave no answer.") from None
    if reply.error:
        raise Invalid(reply.error)
    return reply.answer

"""Evaluates a DAG's own timetable, which is user code and so may run only in a worker."""

from tidegate.errors import Invalid
from tidegate.model.orders import TimetableOrder, TimetableReply
from tidegate.runtime.process.tracebacks import one_line
from tidegate.runtime.session import Surroundings
from tidegate.scheduling.ticks import answer
from tidegate.timetables.resolve import resolve_schedule


def ask_timetable(order: TimetableOrder, around: Surroundings) -> TimetableReply:
    with around.dags.open(order) as load_dag:
        try:
            timetable = resolve_schedule(load_dag().schedule).timetable
            if timetable is None:
                raise Invalid(f"In the worker, DAG {order.dag_id} has no timetable.")
            return TimetableReply(answer=answer(timetable, order.schedule, order.question))
        except (Exception, SystemExit) as error:
            return TimetableReply(error=one_line(error))

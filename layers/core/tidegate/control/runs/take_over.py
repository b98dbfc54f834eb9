"""Going on with a DAG's ticks from where another scheduler has left them."""

from dataclasses import replace
from datetime import datetime, timedelta

from tidegate.control import timetables
from tidegate.control.dags import Dag, read_dag, without_pause
from tidegate.control.runs.runs import check_dates
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import Invalid, Refused
from tidegate.model.ticks import Between, Tick, Watermark
from tidegate.zones import INSTANT, utc

# Past the end of any interval, so that a date whose tick is still to come is told as that.
_FAR = timedelta(days=10 * 366)


def take_over(services: Services, dag_id: str, last_run: datetime) -> Dag:
    """Unpauses the DAG as if it had run the tick with that logical date, and had not rested."""
    check_dates(last_run)
    tick = _tick_of(services, read_dag(Transaction(services), dag_id), utc(last_run))

    def decide(tx: Transaction) -> Dag:
        dag = read_dag(tx, dag_id)
        if not dag.state.paused:
            raise Refused(
                f"DAG {dag_id!r} is not paused here, so it schedules its own ticks already."
            )
        own = dag.state.watermark.last if dag.state.watermark else None
        last = own if own and own.run_after > tick.run_after else tick
        # Just before the tick, so that a fixed step is counted from it.
        watermark = Watermark(last=last, active_since=last.run_after - INSTANT)
        state = replace(without_pause(tx, dag.state), watermark=watermark)
        tx.put(state)
        return replace(dag, state=state)

    return transact(services, decide)


def _tick_of(services: Services, dag: Dag, date: datetime) -> Tick:
    now, dag_id = services.clock.now(), dag.spec.dag_id
    if dag.spec.time is None:
        raise Invalid(f"DAG {dag_id!r} has no time schedule. Unpause it.")
    if not dag.spec.time.periodic:
        return Tick(run_after=date, logical_date=date, interval_start=date, interval_end=date)
    slot = Between(start=date, end=date, now=max(now, date) + _FAR, limit=1)
    ticks = timetables.ask(services, dag, slot).ticks
    if not ticks or ticks[0].run_after > now:
        raise Invalid(
            f"No tick of {dag_id!r} with the logical date {date.isoformat()} has been due. "
            "Its schedule, its time zone and schedule_semantics must be those that it had there."
        )
    return ticks[0]

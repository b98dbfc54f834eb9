"""Runs for the ticks that are due, and wake-ups for those to come."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from tidegate.control import timetables
from tidegate.control.evaluation import assets
from tidegate.control.evaluation.dag_pass import DagPass
from tidegate.control.runs import runs
from tidegate.errors import TidegateError
from tidegate.model.ticks import Due
from tidegate.scheduling import timers


def start_due(this: DagPass) -> None:
    tx, watermark = this.tx, this.state.watermark
    if not this.spec.time or not watermark or this.timetable_resting:
        return
    if this.state.next_tick and tx.now < this.state.next_tick:
        return
    gated = this.spec.assets is not None and this.spec.assets.gates_ticks
    batch = assets.batch_for_tick(this) if gated else None
    waiting_for_assets = gated and not batch
    question = Due(
        watermark=watermark,
        now=tx.now,
        limit=min(this.room, int(bool(batch))) if gated else this.room,
        held=this.state.tick_held,
        busy=bool(this.state.active),
    )
    try:
        answer = timetables.ask(tx.services, this.dag, question)
    except TidegateError as error:
        this.timetable_failed(error)
        return
    for tick in answer.ticks:
        run = runs.run_for_tick(this.dag, "scheduled", tick, tx.now)
        # A date that already has a run, a manual one say, is passed over.
        if not runs.rival_of(tx, run):
            runs.add_run(tx, run)
            this.start(run)
            if batch:
                assets.take(this, this.queue_of(None), run, batch)
        this.state = replace(this.state, watermark=replace(watermark, last=tick))
    _expect(this, answer.upcoming, blocked=this.full or waiting_for_assets)


def _expect(this: DagPass, upcoming: Sequence[datetime], blocked: bool) -> None:
    next_tick = upcoming[0] if upcoming else None
    held = blocked and next_tick is not None and next_tick <= this.tx.now
    this.state = replace(this.state, next_tick=next_tick, tick_held=held, timetable_error=None)
    # While a tick is held, a run's end or an event is what lets it go.
    for moment in () if held else upcoming:
        if moment - upcoming[0] <= timers.LEAD:
            this.wake_at(moment)

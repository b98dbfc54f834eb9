"""Why a DAG is or is not running, in plain words, from the verdicts that schedule it."""

from collections.abc import Iterator
from dataclasses import dataclass

from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import TaskInstance
from tidegate.scheduling.why import assets
from tidegate.scheduling.why.situation import Reason, Situation
from tidegate.scheduling.why.wording import count, sentence, series, when, who


@dataclass(frozen=True)
class Explanation:
    summary: str
    reasons: list[Reason]


def explain(situation: Situation) -> Explanation:
    topics = (_standing, assets.reasons, _runs, _ticks, _backfill, assets.set_aside)
    reasons = [reason for topic in topics for reason in topic(situation)]
    briefs = list(dict.fromkeys(reason.brief for reason in reasons if reason.brief))
    return Explanation(f"{situation.spec.dag_id} {series(briefs) or 'is idle'}.", reasons)


def _standing(situation: Situation) -> Iterator[Reason]:
    spec, state = situation.spec, situation.state
    if state.retired:
        message = "No deployed file defines the DAG, so nothing starts it."
        yield Reason("retired", message, "is retired")
    elif not (spec.time or spec.assets):
        message = "The DAG has no schedule, so it runs only when it is triggered."
        yield Reason("no_schedule", message, "runs only when triggered")
    if state.paused:
        start = state.pauses[-1].start
        since = "it was first deployed" if start < state.created_at else when(start)
        fate = "are held" if spec.on_pause == "hold" else "are dropped, and can be replayed"
        events = f" Events that come meanwhile {fate}." if spec.assets else ""
        message = f"The DAG has been paused since {since}, and starts no run or task.{events}"
        if by := state.pauses[-1].by:
            message += f" It was paused by {who(by)}."
        yield Reason("paused", message, "is paused")


def _runs(situation: Situation) -> Iterator[Reason]:
    most, active = situation.spec.max_active_runs, situation.state.active
    own = [place.run_id for place in active if not place.backfill_id]
    full = len(own) >= most
    if full:
        message = f"max_active_runs is {most:,}, so no run starts until {series(own, 'or')} ends."
        blocker = f"run {own[0]}" if len(own) == 1 else count(len(own), "active run")
        yield Reason("max_active_runs", message, f"is blocked by {blocker}")
    for run, instances in situation.active:
        since = when(run.start_date or run.queued_at)
        doing = "".join(f" {_doing(instance)}" for instance in instances)
        message = f"Run {run.run_id} has been running since {since}.{doing}"
        yield Reason(
            "running", message, None if full else f"has {count(len(active), 'active run')}"
        )
    for waiting in situation.queued:
        if waiting.run_after > situation.now:
            until = when(waiting.run_after)
        elif situation.state.paused:
            until = "the DAG is unpaused"
        else:
            until = "an active run ends" if full else "the scheduler's next step"
        yield Reason(
            "queued_run", f"Run {waiting.run_id} is queued until {until}.", "has a queued run"
        )


def _doing(instance: TaskInstance) -> str:
    index = "" if instance.map_index == UNMAPPED else f"[{instance.map_index}]"
    task = f"Task {instance.task_id}{index}"
    if instance.state == "up_for_retry" and instance.retry_at:
        retry = f"{task} is tried again at {when(instance.retry_at)}"
        return sentence(f"{retry}, after: {instance.error}" if instance.error else retry)
    if instance.waiting_for:
        return sentence(f"{task} waits for {instance.waiting_for}")
    return f"{task} is {instance.state or 'starting'}."


def _ticks(situation: Situation) -> Iterator[Reason]:
    schedule, state = situation.spec.time, situation.state
    if schedule is None or state.paused:
        return
    if state.timetable_error:
        again = when(state.timetable_retry_at or situation.now)
        message = f"The timetable is asked again at {again}. It failed: {state.timetable_error}"
        yield Reason("timetable_error", message, "has a timetable that fails")
    elif state.next_tick is None:
        message = f"The schedule {schedule.summary} has no tick planned."
        yield Reason("no_tick", message, "has no tick planned")
    elif state.tick_held:
        gated = situation.spec.assets and situation.spec.assets.gates_ticks
        verdict = situation.verdict if gated else None
        wanted = "its assets" if verdict and not verdict.met else "room for a run"
        message = f"The tick of {when(state.next_tick)} is due, and waits for {wanted}."
        yield Reason("tick_held", message, "has a tick that is held")
    else:
        due = when(state.next_tick)
        message = f"The next tick of the schedule {schedule.summary} is at {due}."
        yield Reason("next_tick", message, f"has its next tick at {due}")


def _backfill(situation: Situation) -> Iterator[Reason]:
    if (backfill := situation.backfill) is None:
        return
    progress = f"{backfill.started + backfill.passed_over:,} of {count(backfill.slots, 'slot')}"
    if backfill.is_paused or situation.state.paused:
        cause = "it is paused" if backfill.is_paused else "the DAG is paused"
        message = f"Backfill {backfill.id} is held after {progress}, because {cause}."
        yield Reason("backfill_held", message, "has a backfill that is held")
    else:
        message = f"Backfill {backfill.id} has reached {progress}, {backfill.running:,} running."
        yield Reason("backfill", message, "is being backfilled")

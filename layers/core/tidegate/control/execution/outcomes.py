"""Making sense of what came back from a worker, none of which is trusted."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic import ValidationError

from tidegate import limits
from tidegate.control.assets.events import (
    NewEvent,
    check_extra,
    check_partition_key,
    chosen_dedup_key,
)
from tidegate.control.transaction import Transaction
from tidegate.errors import Invalid, TidegateError
from tidegate.model import codec
from tidegate.model.events import Source
from tidegate.model.manifest import Graph, TaskSpec
from tidegate.model.orders import (
    MEMORY_NAME,
    Outcome,
    OutletEvent,
    WaitRequest,
    WorkOrder,
    XCom,
    outcome_key,
    xcom_key,
)
from tidegate.model.runs import Run
from tidegate.model.strands import Crash, Instruction, Result
from tidegate.ports import Blobs
from tidegate.scheduling import timers
from tidegate.scheduling.platform_faults import Fault, exhaustion_of, fault_of

_ERROR_CHARS = 1_000
# They are kept in the task instance's item, which holds 400 KB.
_XCOM_INDEX_BYTES = 128 * limits.KIB


def outcome_of_crash(crash: Crash) -> Outcome:
    detail = " ".join(f"{crash.Error}: {crash.Cause}".split())
    if (fault := fault_of(crash)) is None:
        cause = "The worker crashed, timed out or ran out of memory."
    elif fault.kind == "broken":
        cause = f"AWS did not start the worker. {fault.words}"
    else:
        cause = f"AWS did not see the try through, and it waited for {fault.words}."
    error = f"{cause} {detail}"[:_ERROR_CHARS]
    return Outcome(state="failed", error=error, exhausted=None if fault else exhaustion_of(crash))


def back_off(tx: Transaction, fault: Fault, times_before: int) -> Instruction:
    pause = fault.pause(times_before, tx.services.random.random())
    return Instruction(do="sleep", until=timers.whole_second(tx.now + pause))


def checked_outcome(
    blobs: Blobs, graph: Graph, order: WorkOrder, result: Result, pushed: dict[str, XCom]
) -> Outcome | None:
    """The worker's outcome, or a failure that says what is wrong with it. None for another's.

    `pushed` has the XComs from before the try's waits.
    """
    try:
        outcome = outcome_in(result.payload, order, blobs)
        if outcome.answers not in (None, order.name):
            return None
        _check(outcome, order, pushed)
        if outcome.state == "success":
            _check_against_graph(outcome, graph, graph.task(order.task_id))
    except ValidationError:
        return Outcome(state="failed", error="The worker returned something other than an outcome.")
    except TidegateError as error:
        return Outcome(state="failed", error=str(error), retry=False)
    return replace(
        outcome,
        error=outcome.error and outcome.error[:_ERROR_CHARS],
        rendered_map_index=outcome.rendered_map_index
        and outcome.rendered_map_index[: limits.ID_CHARS],
    )


def outcome_in(payload: object, order: WorkOrder, blobs: Blobs) -> Outcome:
    match payload:
        case {"stored": str(digest)}:
            stored = blobs.get(outcome_key(order, digest))
            # Any task can write to that folder, but only this one's worker could name the digest.
            if codec.digest(stored) != digest:
                return Outcome(state="failed", error="Something else has overwritten its outcome.")
            return codec.decode(Outcome, stored)
        case {"stored": True}:  # From a try that began under the first release.
            return codec.decode(Outcome, blobs.get(f"outcomes/{order.folder}.json"))
    return codec.from_plain(Outcome, payload)


def _check(outcome: Outcome, order: WorkOrder, pushed: dict[str, XCom]) -> None:
    if len(outcome.events) > limits.EVENTS_PER_TRY:
        raise Invalid(f"A task may publish {limits.EVENTS_PER_TRY:,} events.")
    for event in outcome.events:
        check_extra(event.extra)
        check_partition_key(event.partition_key)
        if len(event.aliases) > limits.ALIASES_PER_EVENT:
            raise Invalid(f"An event may go through {limits.ALIASES_PER_EVENT} aliases.")
    if (
        len(codec.encode(Outcome(state="success", xcoms=pushed | outcome.xcoms)))
        > _XCOM_INDEX_BYTES
    ):
        raise Invalid("The task pushed too many XComs. Return them as one value.")
    memory = outcome.deferral.memory if outcome.deferral else None
    for name, xcom in {**outcome.xcoms, MEMORY_NAME: memory or XCom()}.items():
        if xcom.key not in (None, xcom_key(order, name)):
            raise Invalid("The task named an XCom that is not its own.")
    if outcome.state == "deferred":
        _check_wait(outcome.deferral)


def _check_wait(wait: WaitRequest | None) -> None:
    if wait is None or wait.until.tzinfo is None:
        raise Invalid("The task deferred without saying until when.")
    if len(wait.topics) + len(wait.runs) > limits.TOPICS_PER_WAIT:
        raise Invalid(f"A task can wait for {limits.TOPICS_PER_WAIT} things at a time.")
    if wait.prompt and len(codec.encode(wait.prompt)) > limits.PROMPT_BYTES:
        raise Invalid(
            f"A question may have {limits.PROMPT_BYTES // limits.KIB} KiB, with its body, options "
            "and params. Put a link in its body instead."
        )
    if len(codec.encode(replace(wait, prompt=None))) > limits.INLINE_OUTCOME_BYTES // 2:
        raise Invalid("What the task kept for after its wait is too large.")


def _check_against_graph(outcome: Outcome, graph: Graph, task: TaskSpec) -> None:
    if outcome.skip and (strangers := set(outcome.skip) - graph.descendants([task.task_id])):
        raise Invalid(f"A task may skip only what is downstream of it, not {min(strangers)!r}.")
    for name in () if task.expansion else sorted(graph.mapped_over.get(task.task_id, ())):
        length = outcome.xcoms[name].length if name in outcome.xcoms else None
        if length is None:
            raise Invalid(
                f"A task is mapped over its XCom {name!r}, which must be a list or a dict."
            )
        if not 0 <= length <= limits.INSTANCES_PER_TASK:
            raise Invalid(
                f"A task is mapped over its XCom {name!r}, which has {length:,} items. "
                f"The limit is {limits.INSTANCES_PER_TASK:,}. Return batches."
            )


def outlet_events(
    run: Run, task: TaskSpec, order: WorkOrder, outcome: Outcome
) -> Iterator[NewEvent]:
    """At least one for each declared outlet. Any other asset gets one only through an alias."""
    outlets = {outlet.id: outlet for outlet in task.outlets}
    described = {event.asset_id for event in outcome.events}
    plain = [OutletEvent(asset_id=asset_id) for asset_id in outlets if asset_id not in described]
    source = Source(
        dag_id=order.dag_id, run_id=order.run_id, task_id=order.task_id, map_index=order.map_index
    )
    for event in (*plain, *outcome.events):
        aliases = tuple(alias for alias in task.outlet_aliases if alias in event.aliases)
        if asset := outlets.get(event.asset_id) or (event.asset if aliases else None):
            key = event.partition_key or run.partition_key
            yield NewEvent(
                asset=asset,
                extra=event.extra,
                source=source,
                depth=run.depth + 1,
                backfill=run.backfill,
                partition_key=key,
                aliases=aliases,
                created_by=f"task {order.dag_id}.{order.task_id}",
                dedup_key=chosen_dedup_key("task", event.dedup_key, key),
            )

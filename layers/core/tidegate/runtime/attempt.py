"""One attempt at one task, from the work order to the outcome."""

import copy
import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, chdir
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol

from tidegate.errors import Invalid, NotFound
from tidegate.model import codec
from tidegate.model.manifest import Graph
from tidegate.model.orders import Outcome, OutletEvent, WorkOrder, log_folder
from tidegate.model.release import graph_key
from tidegate.model.runs import Run
from tidegate.ports import Blobs, Clock, Reader
from tidegate.runtime.asset_events import OutletEvents, TriggeringAssetEvents, asset_of
from tidegate.runtime.context import build_context
from tidegate.runtime.log import captured_log, one_line, user_traceback
from tidegate.runtime.views import DagRunView, TaskInstanceView
from tidegate.runtime.xcoms import XComs
from tidegate.sdk.asset_decorator import AssetOperator
from tidegate.sdk.context import running_in
from tidegate.sdk.dag import DAG
from tidegate.sdk.exceptions import AirflowFailException, AirflowSkipException
from tidegate.sdk.operator import BaseOperator
from tidegate.sdk.xcom_arg import RETURN_KEY


class DagSource(Protocol):
    def open(self, order: WorkOrder) -> AbstractContextManager[Callable[[], DAG]]:
        """Make the order's code ready to run. Calling what it gives runs the DAG's file."""


def run_attempt(
    order: WorkOrder, *, store: Reader, blobs: Blobs, clock: Clock, dags: DagSource
) -> Outcome:
    """Whatever user code does comes back as an outcome. It raises if the run cannot be read."""
    run = store.get(Run.at(order.dag_id, order.run_id))
    if run is None:
        raise NotFound(f"DAG {order.dag_id} has no run {order.run_id}.")
    attempt = _Attempt(order, run, store, blobs, XComs(order, store, blobs), clock.now())
    with dags.open(order) as load_dag, captured_log(blobs, log_folder(order), clock) as log:
        log.info("Starting %s, try %d of %d", order.task_id, order.try_number, order.max_tries)
        try:
            # The next attempt in this process starts in the same folder, wherever this one goes.
            with chdir(Path.cwd()):
                outcome = Outcome(state="success", events=attempt.execute(load_dag(), log))
            log.info("The task succeeded")
        except AirflowSkipException as skip:
            log.info("The task was skipped: %s", str(skip) or "it gave no reason")
            outcome = Outcome(state="skipped")
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            log.error("The task failed\n%s", user_traceback(error))
            retry = not isinstance(error, AirflowFailException)
            outcome = Outcome(state="failed", error=one_line(error), retry=retry)
    return replace(outcome, started_at=attempt.started_at, xcoms=attempt.xcoms.pushed)


@dataclass(frozen=True)
class _Attempt:
    order: WorkOrder
    run: Run
    store: Reader
    blobs: Blobs
    xcoms: XComs
    started_at: datetime

    def execute(self, dag: DAG, log: logging.Logger) -> tuple[OutletEvent, ...]:
        task = self._with_inlets(dag.get_task(self.order.task_id))
        instance = TaskInstanceView.of(self.order, task, self.xcoms, self.started_at)
        outlet_events = OutletEvents(task.outlets, log.warning)
        triggering_events = TriggeringAssetEvents(self.run, self.store)
        run = DagRunView.of(self.run)
        context = build_context(dag, run, instance, triggering_events, outlet_events)
        with running_in(context):
            task = context["task"] = instance.task = task.prepared_for(context)
            task.pre_execute(context)
            result = task.execute(context)
            self._push_result(task, result)
            task.post_execute(context, result)
        return outlet_events.finished()

    def _with_inlets(self, task: BaseOperator) -> BaseOperator:
        """An `@asset` names assets that other files define, and only the graph knows those."""
        if not isinstance(task, AssetOperator) or not task.inlet_names:
            return task
        graph = codec.decode(Graph, self.blobs.get(graph_key(self.run.graph)))
        task = copy.copy(task)
        task.inlets = [asset_of(ref) for ref in graph.task(task.task_id).inlets]
        return task

    def _push_result(self, task: BaseOperator, result: object) -> None:
        if result is None or not task.do_xcom_push:
            return
        self.xcoms.push(RETURN_KEY, result)
        if task.multiple_outputs:
            if not isinstance(result, Mapping):
                raise Invalid(f"multiple_outputs needs a dict, not {type(result).__name__}.")
            for key, value in result.items():
                self.xcoms.push(key, value)

"""What surrounds any user code that runs for a run: its context, its log and its time."""

import bdb
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tidegate.errors import NotFound
from tidegate.model.orders import CallbackOrder, DeadlineOrder, WorkOrder
from tidegate.model.runs import Run
from tidegate.ports import Blobs, Clock, Reader
from tidegate.runtime.code import DagSource
from tidegate.runtime.context.asset_events import OutletEvents
from tidegate.runtime.context.building import RunContext, add_instance, run_context
from tidegate.runtime.context.history import History
from tidegate.runtime.context.instance import TaskInstanceView
from tidegate.runtime.context.lookups import Lookups
from tidegate.runtime.context.xcoms import XComs
from tidegate.runtime.process.aws_hints import add_aws_hint
from tidegate.runtime.process.time_limits import Cancelled, TimeLimits
from tidegate.runtime.process.tracebacks import user_traceback
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.secrets.lookup import Vault
from tidegate.sdk.values import Callbacks

# A person wants the work to stop, and not this task to fail.
INTERRUPTIONS = (KeyboardInterrupt, bdb.BdbQuit, Cancelled)


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    store: Reader
    blobs: Blobs
    clock: Clock
    dags: DagSource
    vault: Vault | None
    log: logging.Logger
    limits: TimeLimits


@dataclass(frozen=True, kw_only=True)
class Session:
    around: Surroundings
    history: History
    load_dag: Callable[[], DAG]
    # The name of the worker's profile.
    profile: Callable[[], str]
    log: logging.Logger
    limits: TimeLimits

    def xcoms(self, order: WorkOrder) -> XComs:
        return XComs(order, self.around.store, self.around.blobs, self.history)

    def context(self, dag: DAG) -> RunContext:
        return run_context(dag, self.history, Lookups(self.around.store, self.around.blobs))

    def add_instance(
        self,
        context: RunContext,
        order: WorkOrder,
        task: BaseOperator,
        xcoms: XComs,
        start: datetime,
    ) -> TaskInstanceView:
        instance = TaskInstanceView(order, task, xcoms, self.history.run, context.lookups, start)
        add_instance(
            context, instance, OutletEvents(task.outlets, self.log.warning), self.around.clock
        )
        return instance

    def call_each(self, name: str, functions: Callbacks, *given: Any) -> None:
        """What goes wrong in a callback is logged, and changes nothing."""
        # One is in no list under Airflow 2, or if it was assigned after its task was made.
        for function in [functions] if callable(functions) else functions or ():
            with self.errors_logged(name), self.limits.for_callback():
                function(*given)

    @contextmanager
    def errors_logged(self, name: str) -> Iterator[None]:
        try:
            yield
        except INTERRUPTIONS:
            raise
        except BaseException as error:
            add_aws_hint(error, self.profile)
            self.log.error("%s failed\n%s", name, user_traceback(error))


@contextmanager
def open_session(
    around: Surroundings, order: WorkOrder | CallbackOrder | DeadlineOrder
) -> Iterator[Session]:
    """Raises if the run or its code cannot be read."""
    run = around.store.get(Run.at(order.dag_id, order.run_id))
    if run is None:
        raise NotFound(f"DAG {order.dag_id} has no run {order.run_id}.")
    with around.dags.open(order) as load_dag:
        history = History(run, around.store, around.blobs)
        yield Session(
            around=around,
            history=history,
            load_dag=load_dag,
            profile=lambda: _profile_of(order, history),
            log=around.log,
            limits=around.limits,
        )


def _profile_of(order: WorkOrder | CallbackOrder | DeadlineOrder, history: History) -> str:
    if isinstance(order, WorkOrder):
        task = history.graph(history.run.graph).task(order.task_id)
        return task.placed(moved=not order.movable).placement.profile
    return order.profile if isinstance(order, CallbackOrder) else "default"

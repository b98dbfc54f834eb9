"""Why a run that has begun is getting nowhere, where its tasks' states do not say."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from shlex import join

from tidegate.control.dags import Dag
from tidegate.control.services import Services
from tidegate.control.views.instances import InstanceView
from tidegate.control.views.reading import read_each
from tidegate.model.orders import log_folder
from tidegate.model.runs import Run
from tidegate.scheduling.why.situation import Reason

# A worker polls every five seconds, and stores a try's first lines two seconds after it starts.
_TIME_TO_TAKE = timedelta(seconds=10)
_TRIES_LOOKED_AT = 20


def holdups(services: Services, dag: Dag, run: Run, views: Sequence[InstanceView]) -> list[Reason]:
    if run.ended:
        return []
    found = []
    if dag.state.paused:
        message = "Its DAG is paused, so it starts no task until the DAG is unpaused."
        found.append(Reason("paused", message))
    for profile in _unserved_queues(services, views):
        command = join(["tidegate", "worker", "--profile", profile])
        message = f"No worker has taken its tasks from the queue {profile}. `{command}` starts one."
        found.append(Reason("no_worker", message))
    return found


def _unserved_queues(services: Services, views: Sequence[InstanceView]) -> list[str]:
    """A worker tells the table nothing until a try ends, but its log shows that it has begun."""
    sent_by = services.clock.now() - _TIME_TO_TAKE
    sent = [
        view
        for view in views
        if view.task.placement.executor == "queue"
        and view.record.state == "running"
        and (view.record.start_date or sent_by) <= sent_by
    ][:_TRIES_LOOKED_AT]

    def has_log(view: InstanceView) -> bool:
        return any(services.blobs.keys(log_folder(view.record.order(view.run.code, ""))))

    taken: Counter[str] = Counter()
    for view, logged in zip(sent, read_each(has_log, sent), strict=True):
        taken[view.task.placement.profile] += logged
    return sorted(profile for profile, tries in taken.items() if not tries)

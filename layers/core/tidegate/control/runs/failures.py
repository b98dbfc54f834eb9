"""Telling people that a run failed."""

from itertools import islice
from shlex import join

from tidegate.control.runs import boards
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.model.jobs import ReportFailure
from tidegate.model.links import run_page
from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import Run, TaskInstance
from tidegate.scheduling.trigger_rules import Mark

_TASKS_NAMED = 5


def report(services: Services, work: ReportFailure) -> None:
    reads = Transaction(services)
    if (run := reads.get(Run.at(work.dag_id, work.run_id))) is None:
        return
    board = boards.view(reads, run)
    failed = list(islice(board.instances(Mark.FAILED), _TASKS_NAMED))
    records = [boards.record_of(reads, run, instance) for instance in failed]
    opening = f"Run {run.run_id} of {run.dag_id} failed. {run.error or ''}".strip()
    too_wide = [f"{each.task_id}: {why}" for each in failed if (why := board.expansion_error(each))]
    paragraphs = [opening, *too_wide, *(_about(record) for record in records if record.error)]
    page = run_page(run.dag_id, run.run_id)
    services.alerts.send(f"{run.dag_id} failed", "\n\n".join(paragraphs), page)


def _about(record: TaskInstance) -> str:
    mapped = [] if record.map_index == UNMAPPED else ["--map-index", str(record.map_index)]
    command = join(["tidegate", "logs", record.dag_id, record.run_id, record.task_id, *mapped])
    folder = f"{record.dag_id}/{record.run_id}/{record.task_id}/{record.map_index}"
    return (
        f"{record.task_id}, try {record.try_number}: {record.error}\n"
        f"Its log: {command}\n"
        f"In the stack's bucket: logs/{folder}/{record.try_number}/"
    )

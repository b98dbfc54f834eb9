"""Putting a task's question, and settling it: by a person's answer, or when its time is up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tidegate import limits
from tidegate.control.assets.events import check_size
from tidegate.control.runs import boards
from tidegate.control.runs.runs import require_run
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import AlreadyExists, NotFound, Refused
from tidegate.model.jobs import Notify
from tidegate.model.prompts import Answer, Prompt, Respondent
from tidegate.model.questions import Question
from tidegate.model.record import Key
from tidegate.model.runs import TaskInstance
from tidegate.model.strands import Instance
from tidegate.scheduling.params import violation


def key_of(record: TaskInstance) -> Key[Question]:
    instance = Instance(record.task_id, record.map_index)
    return Question.at(record.dag_id, record.run_id, instance, record.try_number)


def ask(tx: Transaction, record: TaskInstance, prompt: Prompt) -> Question:
    earlier = tx.get(key_of(record))
    question = Question(
        version=earlier.version if earlier else 0,
        dag_id=record.dag_id,
        run_id=record.run_id,
        instance=Instance(record.task_id, record.map_index),
        try_number=record.try_number,
        prompt=prompt,
        asked_at=tx.now,
    )
    tx.put(question)
    return question


def still_open(tx: Transaction, record: TaskInstance) -> Question | None:
    """The try's question, unless it is settled. One whose time is up is settled here."""
    question = tx.require(key_of(record))
    if question.answer or question.expired:
        return None
    if question.due_at is None or tx.now < question.due_at:
        return question
    _time_out(tx, question)
    return None


def _time_out(tx: Transaction, question: Question) -> None:
    if (defaults := question.prompt.defaults) is None:
        tx.put(replace(question, expired=True))
    else:
        values = {name: spec.default for name, spec in question.prompt.params.items()}
        taken = Answer(chosen_options=defaults, params_input=values, responded_at=tx.now)
        tx.put(replace(question, answer=taken))


def give_up(services: Services, dag_id: str, run_id: str, instance: Instance) -> None:
    """Settle the question as if its time were up."""

    def decide(tx: Transaction) -> None:
        question = _awaited(tx, dag_id, run_id, instance)
        _time_out(tx, question)
        tx.later(Notify(topics=(question.topic,)))

    transact(services, decide)


def answer(
    services: Services,
    dag_id: str,
    run_id: str,
    instance: Instance,
    chosen: Sequence[str],
    values: Mapping[str, Any],
    by: Respondent,
    *,
    admit: Callable[[Prompt], None] = lambda prompt: None,
) -> Answer:
    """`admit` raises if this respondent may not answer."""
    check_size("params_input", dict(values), limits.CONF_BYTES)

    def decide(tx: Transaction) -> Answer:
        question = _awaited(tx, dag_id, run_id, instance)
        admit(question.prompt)
        given = Answer(
            chosen_options=_checked_options(question.prompt, chosen),
            params_input=_checked_values(question.prompt, values),
            responded_at=tx.now,
            responded_by=by,
        )
        tx.put(replace(question, answer=given))
        tx.later(Notify(topics=(question.topic,)))
        return given

    return transact(services, decide)


def _awaited(tx: Transaction, dag_id: str, run_id: str, instance: Instance) -> Question:
    run = require_run(tx, dag_id, run_id)
    record = boards.record_of(tx, run, instance)
    if (question := tx.get(key_of(record))) is None:
        raise NotFound(f"Task {instance.task_id!r} has asked nothing in this run.")
    if given := question.answer:
        by = f"by {given.responded_by.name}" if given.responded_by else "with its defaults"
        raise AlreadyExists(f"That was answered {by}, at {given.responded_at:%Y-%m-%d %H:%M} UTC.")
    if record.state != "awaiting_input" or question.expired:
        raise AlreadyExists(f"Task {instance.task_id!r} no longer waits for an answer.")
    if not boards.load(tx, run).is_current(record):
        raise AlreadyExists(f"Task {instance.task_id!r} has been cleared or marked since it asked.")
    return question


def _checked_options(prompt: Prompt, chosen: Sequence[str]) -> tuple[str, ...]:
    offered, distinct = ", ".join(map(repr, prompt.options)), tuple(dict.fromkeys(chosen))
    if strangers := [each for each in distinct if each not in prompt.options]:
        raise Refused(f"{strangers[0]!r:.100} is not an option. The options are {offered}.")
    if not distinct or (len(distinct) > 1 and not prompt.multiple):
        raise Refused(f"Choose {'at least ' * prompt.multiple}one of {offered}.")
    return distinct


def _checked_values(prompt: Prompt, given: Mapping[str, Any]) -> dict[str, Any]:
    """As in Airflow, an answer may leave the form out, and a question with no form takes any."""
    if not (given and prompt.params):
        return dict(given)
    if strangers := sorted(given.keys() - prompt.params.keys()):
        raise Refused(f"There is no param {strangers[0]!r:.100}. Give {', '.join(prompt.params)}.")
    values = {name: given.get(name, spec.default) for name, spec in prompt.params.items()}
    for name, value in values.items():
        if cause := violation(prompt.params[name].constraints, value):
            raise Refused(f"The value of the param {name} is not valid: {cause}.")
    return values

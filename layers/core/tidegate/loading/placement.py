"""From a task's `executor`, `queue` and `executor_config` to where its tries run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.loading.problems import Problems
from tidegate.loading.providers import check_reach
from tidegate.model.container_sizes import fargate_size
from tidegate.model.manifest import Placement
from tidegate.operators.trigger_dagrun import TriggerDagRunOperator
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sensors import BaseSensorOperator
from tidegate.settings import EXECUTORS, FILE_NAME, Settings

_DEFAULT_QUEUE = "default"
# Where the shapes that Airflow accepts have a container's size, in lower case without underscores.
_SIZE_PATH = re.compile(
    r"(kubernetesexecutor\.)?"
    r"(request|limit|(podoverride\.spec\.containers\.)?resources\.(requests|limits)\.)?"
    r"(?P<what>cpu|memory)"
)
# These name a pod or choose its node, and change nothing that the task sees.
_LABEL_PATH = re.compile(
    r"(kubernetesexecutor\.)?(podoverride\.(spec\.)?)?"
    r"(apiversion|kind|containers\.name|(metadata\.)?(labels|annotations)"
    r"|nodeselectors?|affinity|tolerations|priorityclassname)(\..*)?"
)
# Airflow's hybrid executors send the tasks of this queue to pods, and no worker listens to it.
_QUEUE_OF_PODS = "kubernetes"
_QUANTITY = re.compile(r"(\d+\.?\d*|\.\d+) ?(m|[kKMGT]i?|)B?")
_FACTORS = {"": 1, "m": 0.001, "k": 1000} | {
    letter + binary: (1024 if binary else 1000) ** power
    for power, letter in enumerate("KMGT", start=1)
    for binary in ("", "i")
}


class _WrongArgument(Invalid):
    def __init__(self, argument: str, message: str) -> None:
        super().__init__(message)
        self.argument = argument


def placement_of(task: BaseOperator, settings: Settings, problems: Problems) -> Placement:
    """What is wrong is reported, and the task is then placed as if it had asked for nothing."""
    try:
        placement = _sized(task, _chosen(task, settings), settings)
    except _WrongArgument as error:
        problems.error(task.defined_at, f"Task {task.task_id}: {error}", error.argument)
        return Placement()
    if _names_a_queue(task) and (placement.executor, placement.profile) != ("queue", task.queue):
        problems.warn(task.defined_at, _about_queue(task, placement))
    placement = _with_time_for(task, placement, settings, problems)
    check_reach(task, placement, settings, problems)
    return placement


def _names_a_queue(task: BaseOperator) -> bool:
    return task.queue not in (None, "", _DEFAULT_QUEUE)


def _waits_in_a_queue(task: BaseOperator, settings: Settings) -> bool:
    in_a_pod = task.queue == _QUEUE_OF_PODS and settings.schedule_semantics == "airflow2"
    return _names_a_queue(task) and (not in_a_pod or task.queue in settings.profiles)


def _about_queue(task: BaseOperator, placement: Placement) -> str:
    if placement.executor != "queue":
        return f"queue={task.queue!r} has no effect on the {placement.executor} executor."
    return (
        f"queue={task.queue!r} means the queue of the profile {placement.profile}. For a queue of "
        f'its own, give {FILE_NAME} a profile of that name with executor = "queue".'
    )


def _chosen(task: BaseOperator, settings: Settings) -> Placement:
    name = task.executor or ("queue" if _waits_in_a_queue(task, settings) else settings.executor)
    placement = settings.placement(name) if isinstance(name, str) else None
    if placement is None:
        raise _WrongArgument(
            "executor",
            f"there is no executor or profile {name!r}. Use one of "
            f"{', '.join(dict.fromkeys([*EXECUTORS, *settings.profiles]))}, "
            f"or add the profile to {FILE_NAME}.",
        )
    if placement.executor == "queue" and name not in settings.profiles.keys() - EXECUTORS:
        own = settings.placement(str(task.queue)) if _names_a_queue(task) else None
        return own if own and own.executor == "queue" else placement
    return placement


def _sized(task: BaseOperator, placement: Placement, settings: Settings) -> Placement:
    try:
        asked = _asked_size(task.executor_config or {})
        if not asked:
            return placement
        if placement.executor != "container":
            if task.executor or _waits_in_a_queue(task, settings):
                raise Invalid(f"it sizes containers, and the executor is {placement.executor}.")
            placement = settings.placement("container") or placement
        profile = settings.profiles[placement.profile]
        cpu, memory = fargate_size(
            asked.get("cpu", profile.cpu), asked.get("memory", profile.memory)
        )
    except Invalid as error:
        raise _WrongArgument("executor_config", f"executor_config: {error}") from None
    return Placement(executor="container", profile=placement.profile, cpu=cpu, memory=memory)


def _asked_size(config: object) -> dict[str, float]:
    """In vCPUs and MiB. Of a request and a limit the larger counts, since Fargate has no burst."""
    asked: dict[str, float] = {}
    for path, value in _leaves(config, ""):
        plain = path.lower().replace("_", "")
        if size := _SIZE_PATH.fullmatch(plain):
            what = size["what"]
            amount = _amount(what, value, in_mebibytes=plain == "memory")
            asked[what] = max(asked.get(what, 0), amount)
        elif not _LABEL_PATH.fullmatch(plain):
            raise Invalid(
                f"{path or repr(value)} is not supported, only CPU and memory are. Set an image, "
                f"variables or a network in a profile in {FILE_NAME}."
            )
    return asked


def _leaves(value: object, path: str) -> Iterator[tuple[str, object]]:
    if callable(to_dict := getattr(value, "to_dict", None)):  # A model of the Kubernetes client.
        value = to_dict()
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else str(key))
    elif isinstance(value, list | tuple) and len(value) <= 1:
        for item in value:
            yield from _leaves(item, path)
    elif value is not None:
        yield path, value


def _amount(what: str, value: object, *, in_mebibytes: bool) -> float:
    """A Kubernetes quantity. With no unit memory is in bytes, or as in a profile, in MiB."""
    found = _QUANTITY.fullmatch(str(value).strip())
    if not found or found[2] not in (("", "m") if what == "cpu" else _FACTORS.keys() - {"m"}):
        examples = "2 or '500m'" if what == "cpu" else "'512Mi' or '4Gi'"
        raise Invalid(f"{value!r} is not an amount of {what}, such as {examples}.")
    amount = float(found[1]) * _FACTORS[found[2]]
    return amount if what == "cpu" or (in_mebibytes and not found[2]) else amount / limits.MIB


def _with_time_for(
    task: BaseOperator, placement: Placement, settings: Settings, problems: Problems
) -> Placement:
    """An `execution_timeout` is a bound that most tries stay far below, so it is no error."""
    needed = _working_time(task)
    if placement.executor == "lambda" and settings.long_tasks:
        roomier = settings.placement(settings.long_tasks)
        too_long = needed > _longest_try(placement, settings)
        placement = roomier if roomier and too_long else replace(placement, long_tasks=roomier)
    if needed > (longest := _longest_try(placement, settings)):
        advice = {
            "lambda": f' If a try needs longer, set long_tasks = "container" in {FILE_NAME}.',
            "queue": ' If a try needs longer, use executor="container".',
            "container": "",
        }[placement.executor]
        problems.warn(
            task.defined_at,
            f"An execution_timeout of {needed} is not reached: the {placement.executor} executor "
            f"stops a try of the profile {placement.profile} after {longest}.{advice}",
        )
    return placement


def _working_time(task: BaseOperator) -> timedelta:
    """The limit of a task that waits spans the wait, in which it holds no worker."""
    waits = issubclass(task.operator_class, BaseSensorOperator | TriggerDagRunOperator)
    if waits or getattr(task, "deferrable", False) is True:
        return timedelta()
    return task.execution_timeout or timedelta()


def _longest_try(placement: Placement, settings: Settings) -> timedelta:
    return {
        "lambda": timedelta(seconds=settings.profiles[placement.profile].timeout),
        "queue": timedelta(seconds=limits.QUEUE_TRY_SECONDS),
        "container": timedelta(days=limits.CONTAINER_TRY_DAYS),
    }[placement.executor]

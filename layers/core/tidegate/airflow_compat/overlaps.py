"""Where a provider has what Tidegate has too: ours is used, unless only theirs can do the job.

Ours is woken by an event, where theirs polls.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

from tidegate.errors import Invalid
from tidegate.sdk.graph.task_arguments import default_args_for, parameters_of
from tidegate.sdk.values import keywords

_AMAZON = "airflow.providers.amazon.aws"
_S3_TRIGGER = f"{_AMAZON}.triggers.s3.S3KeyTrigger"
_SQS_TRIGGER = f"{_AMAZON}.triggers.sqs.SqsSensorTrigger"
_ANY_QUEUE_TRIGGER = "airflow.providers.common.messaging.triggers.msg_queue.MessageQueueTrigger"
_S3_SENSOR = f"{_AMAZON}.sensors.s3.S3KeySensor"
MODULES = {
    path.rpartition(".")[0] for path in (_S3_SENSOR, _S3_TRIGGER, _SQS_TRIGGER, _ANY_QUEUE_TRIGGER)
}
# Ours can do the job only if these arguments have one of these values.
_PLAIN: dict[str, tuple[object, ...]] = {
    "aws_conn_id": (None, "aws_default"),
    "botocore_config": (None, {}),
    "delete_message_on_reception": (True,),
    "message_filtering": (None,),
    "should_check_fn": (False,),
    "visibility_timeout": (None,),
}


def add_choices(module: ModuleType) -> None:
    """Called once a provider's module has run."""
    names = vars(module)
    if module.__name__ == f"{_AMAZON}.sensors.s3" and "S3KeySensor" in names:
        names["S3KeySensor"] = _choosing_sensor(module.S3KeySensor)
    for path in (_S3_TRIGGER, _SQS_TRIGGER, _ANY_QUEUE_TRIGGER):
        home, _, name = path.rpartition(".")
        if home == module.__name__ and name in names:
            names[name].for_watcher = _for_watcher


def for_wait(trigger: Any) -> Any:
    """The trigger that a task waits for, when it defers to this one."""
    return _ours(trigger) if _path_of(trigger) == _S3_TRIGGER else trigger


def _for_watcher(trigger: Any) -> Any:
    is_providers = _path_of(trigger) in (_S3_TRIGGER, _SQS_TRIGGER, _ANY_QUEUE_TRIGGER)
    return _ours(trigger) if is_providers else trigger


def _ours(trigger: Any) -> Any:
    """Or else the trigger itself."""
    from tidegate.triggers import S3KeyTrigger, SqsSensorTrigger

    path, given = trigger.serialize()
    ours: Any = {_S3_TRIGGER: S3KeyTrigger, _SQS_TRIGGER: SqsSensorTrigger}.get(path)
    if not ours or not _is_plain(given):
        return trigger
    if path == _SQS_TRIGGER and (given.get("region_name") or "") not in given["sqs_queue"]:
        return trigger
    try:
        return ours(**{name: given[name] for name in keywords(ours.__init__) & given.keys()})
    except Invalid:
        return trigger


def _choosing_sensor(theirs: Any) -> type:
    from tidegate.sensors import S3KeySensor as Ours

    only_theirs = parameters_of(theirs) - parameters_of(Ours) - {"botocore_config"}

    class Choosing(type(theirs)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            is_ours = cls is S3KeySensor and isinstance(instance, Ours)
            return is_ours or super().__instancecheck__(instance)

    class S3KeySensor(theirs, metaclass=Choosing):  # type: ignore[misc]
        def __new__(cls, **kwargs: Any) -> Any:
            # A subclass is written against the provider's, and may use its hook.
            if cls is not S3KeySensor or not kwargs or kwargs.keys() & only_theirs:
                return super().__new__(cls)
            if not _is_plain(default_args_for(kwargs) | kwargs):
                return super().__new__(cls)
            return Ours(**{name: v for name, v in kwargs.items() if name != "botocore_config"})

    S3KeySensor.__module__, S3KeySensor.__qualname__ = theirs.__module__, theirs.__qualname__
    return S3KeySensor


def senses_keys_as_worker(kind: type, given: Mapping[str, Any]) -> bool:
    """Whether it is the provider's `S3KeySensor`, mapped or subclassed, with the worker's role."""
    paths = {f"{base.__module__}.{base.__qualname__}" for base in kind.__mro__}
    with_role = given.get("aws_conn_id") in _PLAIN["aws_conn_id"]
    return with_role and _S3_SENSOR in paths


def _is_plain(arguments: Mapping[str, Any]) -> bool:
    return all(arguments[name] in plain for name, plain in _PLAIN.items() if name in arguments)


def _path_of(trigger: object) -> str:
    return f"{type(trigger).__module__}.{type(trigger).__qualname__}"

"""Where `default_deferrable` must not apply, because deferring would change what a task does."""

import re
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from inspect import signature
from typing import Any

from tidegate.sdk.providers import is_providers

_NEVER_BY_DEFAULT = {
    # One request is no wait. Deferred, the sensor asks without pause after any error but a 404.
    "HttpOperator",
    "HttpSensor",
    # These wait for their job only when they defer.
    "BatchCreateComputeEnvironmentOperator",
    "EmrTerminateJobFlowOperator",
    "StepFunctionStartExecutionOperator",
    # Their triggers pass over some arguments, such as a `python_callable`.
    "ComprehendCreateDocumentClassifierCompletedSensor",
    "MwaaDagRunSensor",
    "SFTPSensor",
    "WasbBlobSensor",
    # Deferred, it has another service copy the files, and does not return their names.
    "S3ToGCSOperator",
}
# Many operators pass over these when they defer. Most tell them not to wait.
_LOST_BY_DEFERRING = {
    "asynchronous": True,
    "delete_job_after_completion": True,
    "wait": False,
    "wait_for_completion": False,
    "wait_for_results": False,
    "wait_for_termination": False,
    "wait_until_complete": False,
    "wait_until_finished": False,
    "wait_until_job_complete": False,
}
_MOST_LOOKS = re.compile(r"max_\w*(attempts|retries)$")


def defers_by_default(init: Callable[..., None]) -> bool:
    """Whether this is a provider's constructor whose `deferrable` is true unless it is given."""
    if not is_providers(init):
        return False
    parameter = signature(init).parameters.get("deferrable")
    return bool(parameter and parameter.default is True)


def must_not_defer(kind: type, init: Callable[..., None], given: Mapping[str, Any]) -> bool:
    """For an operator that was not told whether to."""
    defaults = {name: each.default for name, each in signature(init).parameters.items()}
    arguments = defaults | dict(given)
    return (
        _lacks_its_client(init)
        or _continues_after_execute(kind)
        or _has_own_poke(kind)
        or getattr(kind, "keeps_state", False)
        or any(base.__name__ in _NEVER_BY_DEFAULT for base in kind.__mro__)
        or any(arguments.get(name) is value for name, value in _LOST_BY_DEFERRING.items())
    )


def limits_looks(given: Mapping[str, Any]) -> bool:
    return any(_MOST_LOOKS.search(name) and value is not None for name, value in given.items())


def _lacks_its_client(init: Callable[..., None]) -> bool:
    """A team's pin of boto3 may leave no room for what Amazon's triggers call AWS with."""
    return init.__module__.startswith("airflow.providers.amazon.") and not find_spec("aiobotocore")


def _continues_after_execute(kind: Any) -> bool:
    """What follows `super().execute(context)` in a team's subclass would never run."""
    resumes = getattr(kind, "execute_complete", None)
    return _is_teams(kind.execute) and not (resumes and _is_teams(resumes))


def _has_own_poke(kind: Any) -> bool:
    """The provider's trigger would not ask it."""
    return hasattr(kind, "poke") and _is_teams(kind.poke)


def _is_teams(function: Callable[..., object]) -> bool:
    return not is_providers(function) and not function.__module__.startswith("tidegate.")

"""The exceptions and warnings that providers and teams raise or catch, beside the SDK's."""

from tidegate.sdk.exceptions import (
    AirflowDagCycleException,
    AirflowException,
    AirflowNotFoundException,
    DuplicateTaskIdFound,
    TaskNotFound,
)

__all__ = [
    "AirflowClusterPolicyViolation",
    "AirflowDagCycleException",
    "AirflowProviderDeprecationWarning",
    "DagNotFound",
    "DagRunAlreadyExists",
    "DagRunNotFound",
    "DeserializingResultError",
    "DuplicateTaskIdFound",
    "ParamValidationError",
    "PodMutationHookException",
    "PodReconciliationError",
    "RemovedInAirflow4Warning",
    "TaskInstanceNotFound",
    "TaskNotFound",
    "XComNotFound",
]


class AirflowProviderDeprecationWarning(DeprecationWarning): ...


class AirflowContextDeprecationWarning(DeprecationWarning): ...


class RemovedInAirflow4Warning(DeprecationWarning): ...


class AirflowClusterPolicyViolation(AirflowException): ...


class DagNotFound(AirflowNotFoundException): ...


class DagRunAlreadyExists(AirflowException): ...


class DagRunNotFound(AirflowNotFoundException): ...


class DeserializingResultError(ValueError): ...


class ParamValidationError(AirflowException, ValueError): ...


class PodMutationHookException(AirflowException): ...


class PodReconciliationError(AirflowException): ...


class TaskInstanceNotFound(AirflowNotFoundException): ...


class XComNotFound(AirflowException): ...


# The standard provider's. Google's sensors for Cloud Composer raise them.


class DuplicateStateError(AirflowException): ...


class ExternalDagFailedError(AirflowException): ...


class ExternalTaskFailedError(AirflowException): ...


class ExternalTaskGroupFailedError(AirflowException): ...

"""The exceptions and warnings that providers raise or catch, and Tidegate never raises."""

from tidegate.sdk.exceptions import AirflowException, AirflowNotFoundException

__all__ = [
    "AirflowClusterPolicyViolation",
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


class DuplicateTaskIdFound(AirflowException): ...


class ParamValidationError(AirflowException, ValueError): ...


class PodMutationHookException(AirflowException): ...


class PodReconciliationError(AirflowException): ...


class TaskInstanceNotFound(AirflowNotFoundException): ...


class TaskNotFound(AirflowException): ...


class XComNotFound(AirflowException): ...


# The standard provider's. Google's sensors for Cloud Composer raise them.


class DuplicateStateError(AirflowException): ...


class ExternalDagFailedError(AirflowException): ...


class ExternalTaskFailedError(AirflowException): ...


class ExternalTaskGroupFailedError(AirflowException): ...

"""What it means when AWS, and not the task, ends a try.

Every error of Lambda's `Invoke` and of ECS's `RunTask` stands here. A test holds the lists against
botocore's models, so one that AWS adds is noticed.
"""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from tidegate.model.orders import Exhausted
from tidegate.model.strands import Crash

# What a container reports when ECS tells it to stop.
CONTAINER_TAKEN_AWAY = "ContainerTakenAway"


@dataclass(frozen=True, kw_only=True)
class Fault:
    """`unstarted`: no code ran. `lost`: some may have. `broken`: waiting would not help."""

    kind: Literal["unstarted", "lost", "broken"]
    # What the task waits for or, if the stack is broken, what to do about it.
    words: str
    first_pause: timedelta = timedelta(seconds=4)
    longest_pause: timedelta = timedelta(minutes=1)
    # How often in a row it is borne before the try fails. None is for as long as it takes.
    patience: int | None = None

    def is_borne(self, times_before: int) -> bool:
        return self.kind != "broken" and (self.patience is None or times_before < self.patience)

    def pause(self, times_before: int, chance: float) -> timedelta:
        """It doubles each time. `chance`, from 0 to 1, keeps tasks from coming back together."""
        doubled = self.first_pause * (1 << min(times_before, 16))
        return min(doubled, self.longest_pause) * (1 + chance) / 2


_MINUTES = timedelta(minutes=5)

_THROTTLED = Fault(kind="unstarted", words="room in the account's Lambda concurrency")
_NO_ADDRESS = Fault(
    kind="unstarted",
    words="a free address and network interface in its profile's subnets",
    longest_pause=_MINUTES,
)
# Lambda puts a function away after some idle weeks, and takes minutes to bring it back.
_NOT_READY = Fault(kind="unstarted", words="Lambda to make its function ready", patience=80)
_OUTAGE = Fault(
    kind="lost", words="AWS to recover from an error", longest_pause=_MINUTES, patience=10
)
_FARGATE_FULL = Fault(
    kind="unstarted",
    words="Fargate to have capacity",
    first_pause=timedelta(seconds=30),
    longest_pause=_MINUTES,
)
_FARGATE_QUOTA = replace(_FARGATE_FULL, words="room in the account's quota of Fargate vCPUs")
_TAKEN_AWAY = replace(_OUTAGE, words="a container in place of the one that AWS took away")


def _broken(remedy: str) -> Fault:
    return Fault(kind="broken", words=remedy)


_LAMBDA = {
    _THROTTLED: "TooManyRequests ServiceQuotaExceeded EC2Throttled",
    _NO_ADDRESS: "ENILimitReached SubnetIPAddressLimitReached",
    _NOT_READY: """
        ResourceNotReady ResourceConflict ENINotReady EC2Unexpected CodeArtifactUserPending
        CodeArtifactUserDeleted SnapStartNotReady SnapStartTimeout SnapStartRegenerationFailure
        EFSMountConnectivity EFSMountTimeout S3FilesMountConnectivity S3FilesMountTimeout
    """,
    # The last three are Step Functions' own names for a call that went wrong.
    _OUTAGE: "Service EFSIO AWSLambda SdkClient ClientExecutionTimeout",
    _broken("Check its profile's subnets and security groups with `tidegate doctor`."): """
        InvalidSubnetID InvalidSecurityGroupID EC2AccessDenied
    """,
    _broken("Check the KMS key that encrypts the function's variables."): """
        KMSAccessDenied KMSDisabled KMSInvalidState KMSNotFound
    """,
    _broken("The stack no longer has its profile's function. Clear the task to use today's."): """
        ResourceNotFound
    """,
    _broken("Undo what was changed in the function outside the stack, or deploy it anew."): """
        CodeArtifactUserFailed InvalidZipFile InvalidRuntime EFSMountFailure S3FilesMountFailure
        SnapStart NoPublishedVersion ModeNotSupported RecursiveInvocation
        DurableExecutionAlreadyStarted
    """,
    _broken("Lambda did not accept the order."): """
        InvalidParameterValue InvalidRequestContent RequestTooLarge SerializedRequestEntityTooLarge
        UnsupportedMediaType
    """,
}
_ECS = {
    _FARGATE_FULL: "Throttling",
    # `Unreachable` is ours, for a call that got no answer.
    _OUTAGE: "Server Conflict Unreachable",
    _broken("Check the runner's role, and the organization's policies."): "AccessDenied Client",
    _broken("AWS has blocked the account: ask its support."): "Blocked",
    # `Placement` is ours, for a failure inside a successful reply.
    _broken("Check its profile's size and network with `tidegate doctor`."): """
        InvalidParameter ClusterNotFound PlatformUnknown PlatformTaskDefinitionIncompatibility
        UnsupportedFeature Placement
    """,
}
_BY_ERROR = {
    f"{service}.{name}Exception": fault
    for service, faults in (("Lambda", _LAMBDA), ("ECS", _ECS))
    for fault, names in faults.items()
    for name in names.split()
}

# Under these names, Step Functions leaves Lambda's own to the cause.
_VAGUE = {"Lambda.Unknown", "Lambda.AWSLambdaException", "Lambda.ServiceException"}
# ECS tells of these only in words: when it refuses a container, and when one has stopped.
_REFUSALS = {"reached the limit": _FARGATE_QUOTA, "capacity is unavailable": _FARGATE_FULL}
_STOPS = re.compile(
    "TerminationNotice|SpotInterruption|InfrastructureHealth|ServiceSchedulerInitiated"
    "|Timeout waiting for network interface|Capacity is unavailable|toomanyrequests|InternalError"
)
# Lambda names these in the error, or in its older runtimes only in the cause.
_EXHAUSTIONS: dict[Exhausted, re.Pattern[str]] = {
    "time": re.compile(r"Sandbox\.Timedout|Task timed out after"),
    "memory": re.compile(r"Runtime\.OutOfMemory|signal: killed"),
}


def exhaustion_of(crash: Crash) -> Exhausted | None:
    """What the function ran out of, if that is why Lambda ended it."""
    said = f"{crash.Error} {crash.Cause}"
    return next((what for what, words in _EXHAUSTIONS.items() if words.search(said)), None)


def fault_of(crash: Crash) -> Fault | None:
    """None if the task may be to blame, as for a time-out or a lack of memory."""
    error, cause = crash.Error or "", crash.Cause or ""
    if error == CONTAINER_TAKEN_AWAY or (error == "WorkerLost" and _STOPS.search(cause)):
        return _TAKEN_AWAY
    candidates: list[Fault | None] = []
    if error in _VAGUE:
        candidates = [_BY_ERROR.get(f"Lambda.{n}") for n in re.findall(r"\w+Exception", cause)]
        # Only a refusal to start is believed: a crash's cause can quote any exception.
        candidates = [each for each in candidates if each and each.kind == "unstarted"]
    elif error.startswith("ECS."):
        candidates = [fault for words, fault in _REFUSALS.items() if words in cause.lower()]
    elif error == "TooManyRequestsException":
        # What the first release's runner raised, which an execution in flight may still report.
        return _FARGATE_FULL
    return next(iter(candidates), _BY_ERROR.get(error))

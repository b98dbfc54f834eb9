"""Clearing away what would keep CloudFormation from deleting the stack."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from tidegate import limits
from tidegate.ports import Clock

# Deals with what it finds, and returns whether it found anything.
Chore = Callable[[], bool]

_log = logging.getLogger("tidegate.control")

_WHY = "The stack is being deleted."
# The rest of the invocation is for answering CloudFormation.
_BUDGET = timedelta(seconds=limits.LAMBDA_SECONDS - 120)
_PAUSE_SECONDS = 1
_ERRORS_BORNE = 3
_AT_A_TIME = 8


def see_through(chores: Iterable[Chore], clock: Clock) -> None:
    """Until two rounds in a row find nothing, since work under way may yet start something.

    A chore that AWS keeps refusing is given up, and the others go on.
    """
    errors, quiet, deadline = dict.fromkeys(chores, 0), 0, clock.now() + _BUDGET
    while quiet < 2 and clock.now() < deadline:
        found = False
        for chore in [each for each, count in errors.items() if count < _ERRORS_BORNE]:
            try:
                found |= chore()
                errors[chore] = 0
            except (BotoCoreError, ClientError) as error:
                _log.warning("Not cleared away: %s", error)
                errors[chore] += 1
                found = True
        quiet = 0 if found else quiet + 1
        if quiet < 2:
            clock.sleep(_PAUSE_SECONDS)


def stop_executions(states: Any, machine_arn: str) -> bool:
    """A machine is deleted only once its executions have ended, and one may wait for days."""
    running = states.list_executions(
        stateMachineArn=machine_arn, statusFilter="RUNNING", maxResults=1_000
    )["executions"]
    return _each(
        running, lambda one: states.stop_execution(executionArn=one["executionArn"], cause=_WHY)
    )


def stop_containers(ecs: Any, cluster: str) -> bool:
    """A cluster and its subnets can go only when the last container is down, not just told to."""
    running = ecs.list_tasks(cluster=cluster, desiredStatus="RUNNING")["taskArns"]
    if _each(running, lambda task: ecs.stop_task(cluster=cluster, task=task, reason=_WHY)):
        return True
    pages = ecs.get_paginator("list_tasks").paginate(cluster=cluster, desiredStatus="STOPPED")
    return any(
        task["lastStatus"] != "STOPPED"
        for page in pages
        if page["taskArns"]
        for task in ecs.describe_tasks(cluster=cluster, tasks=page["taskArns"])["tasks"]
    )


def delete_wake_ups(scheduler: Any, group: str, keep: str) -> bool:
    """They would go with their group, but might fire until then."""

    def delete(name: str) -> None:
        with suppress(scheduler.exceptions.ResourceNotFoundException):
            scheduler.delete_schedule(GroupName=group, Name=name)

    pages = scheduler.get_paginator("list_schedules").paginate(GroupName=group)
    return _each([name for name in pages.search("Schedules[].Name") if name != keep], delete)


def detach_policy(iam: Any, arn: str) -> bool:
    """IAM deletes no policy that is attached, and these are there for people to attach."""
    listed = iam.list_entities_for_policy(PolicyArn=arn, PolicyUsageFilter="PermissionsPolicy")
    found = False
    for kind in ("Role", "User", "Group"):
        for holder in listed[f"Policy{kind}s"]:
            detach = getattr(iam, f"detach_{kind.lower()}_policy")
            with suppress(iam.exceptions.NoSuchEntityException):
                detach(PolicyArn=arn, **{f"{kind}Name": holder[f"{kind}Name"]})
            found = True
    return found


def remove_bucket(s3: Any, bucket: str, clock: Clock) -> None:
    """Not only emptied: a task that is still running could write before CloudFormation's turn."""
    deadline = clock.now() + _BUDGET
    while clock.now() < deadline:
        page = s3.list_object_versions(Bucket=bucket)
        entries = [*page.get("Versions", ()), *page.get("DeleteMarkers", ())]
        if objects := [{"Key": one["Key"], "VersionId": one["VersionId"]} for one in entries]:
            reply = s3.delete_objects(Bucket=bucket, Delete={"Objects": objects, "Quiet": True})
            if errors := reply.get("Errors"):
                raise OSError(f"S3 did not empty {bucket}: {errors[0]}")
            continue
        try:
            s3.delete_bucket(Bucket=bucket)
            return
        except ClientError as error:
            if error.response["Error"]["Code"] != "BucketNotEmpty":
                raise


def _each(items: list[Any], act: Callable[[Any], object]) -> bool:
    with ThreadPoolExecutor(_AT_A_TIME) as threads:
        return bool(list(threads.map(act, items)))

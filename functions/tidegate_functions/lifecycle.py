"""What a deploy and a destroy need done besides CloudFormation's own work."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from tidegate.aws import teardown
from tidegate.aws.wake_ups import SWEEP
from tidegate.aws.watched_buckets import Forbidden, WatchedBucket
from tidegate.ports import Clock

Request = dict[str, Any]

# A grant that this very deploy has made takes some seconds to hold everywhere.
_GRANT_PAUSES_SECONDS = (2, 4, 8)


@dataclass(frozen=True)
class Lifecycle:
    """Each method takes the request for one type of custom resource."""

    client: Callable[[str], Any]
    clock: Clock
    environment: Mapping[str, str]

    def wind_down(self, request: Request, close: Callable[[], None]) -> None:
        """`close` keeps what is stopped from being replaced. Without it, the rest is still done."""
        client, properties = self.client, request["ResourceProperties"]
        machine = self.environment["TIDEGATE_MACHINE_ARN"]
        group = self.environment["TIDEGATE_SCHEDULE_GROUP"]
        chores = [
            partial(teardown.stop_executions, client("stepfunctions"), machine),
            partial(teardown.delete_wake_ups, client("scheduler"), group, keep=SWEEP),
            *(
                partial(teardown.detach_policy, client("iam"), arn)
                for arn in properties.get("Policies", ())
            ),
        ]
        if cluster := properties.get("Cluster"):
            chores.append(partial(teardown.stop_containers, client("ecs"), cluster))
        try:
            close()
        finally:
            teardown.see_through(chores, self.clock)

    def watch_buckets(self, request: Request) -> None:
        """Notifications stay on afterwards, because another stack may rely on them."""
        if request["RequestType"] == "Delete":
            return
        known = request.get("OldResourceProperties", {}).get("Buckets", ())
        account = request["StackId"].split(":")[4]
        for name in request["ResourceProperties"]["Buckets"]:
            try:
                if name not in known:
                    self._announce(WatchedBucket(self.client("s3"), name, account))
            except Exception:
                # Going back to a bucket that has since been deleted must not strand the stack.
                if request["RequestType"] == "Create" or "ROLLBACK" not in self._status(request):
                    raise

    def _announce(self, bucket: WatchedBucket) -> None:
        for pause in _GRANT_PAUSES_SECONDS:
            try:
                return bucket.announce()
            except Forbidden:
                self.clock.sleep(pause)
        return bucket.announce()

    def remove_bucket(self, request: Request) -> None:
        properties = request["ResourceProperties"]
        kept = properties["Keep"] == "true"
        if request["RequestType"] == "Delete" and _bucket_goes(self._status(request), kept):
            teardown.remove_bucket(self.client("s3"), properties["Bucket"], self.clock)

    def _status(self, request: Request) -> str:
        described = self.client("cloudformation").describe_stacks(StackName=request["StackId"])
        return str(described["Stacks"][0]["StackStatus"])


def _bucket_goes(stack_status: str, kept: bool) -> bool:
    """Whether the bucket is next, now that the resource that stands by it is being deleted."""
    if stack_status == "ROLLBACK_IN_PROGRESS":
        return True  # The first deploy has failed.
    # In the rollback of an update, it may be an old bucket to which only this resource was added.
    return not kept and stack_status in (
        "DELETE_IN_PROGRESS",
        "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS",
    )

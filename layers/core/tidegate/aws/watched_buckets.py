"""Buckets that the DAGs watch and the stack does not create."""

from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ClientError

from tidegate.errors import Refused

# What GetBucketLocation calls the two oldest regions.
_OLD_NAMES = {None: "us-east-1", "": "us-east-1", "EU": "eu-west-1"}


class Forbidden(Refused):
    """S3 does not tell another account's bucket from one that a policy keeps us out of."""


@dataclass(frozen=True)
class WatchedBucket:
    s3: Any
    name: str
    account: str

    def require_usable(self) -> None:
        """S3 sends a bucket's events only within the bucket's own account and region."""
        reply = self._call("get_bucket_location")
        constraint, region = reply.get("LocationConstraint"), self.s3.meta.region_name
        if (actual := _OLD_NAMES.get(constraint, constraint)) != region:
            raise Refused(
                f"The DAGs watch s3://{self.name}, which is in {actual}, and the stack is in "
                f"{region}. Deploy to {actual}, or watch a bucket in {region}."
            )

    def is_announcing(self) -> bool:
        return "EventBridgeConfiguration" in self._notifications()

    def announce(self) -> None:
        """Switch EventBridge on. S3 replaces the whole configuration, so the rest is sent back."""
        self.require_usable()
        if "EventBridgeConfiguration" not in (found := self._notifications()):
            self._call(
                "put_bucket_notification_configuration",
                NotificationConfiguration={**found, "EventBridgeConfiguration": {}},
                # Somebody else's notification, to a queue that is long gone, is not ours to judge.
                SkipDestinationValidation=True,
            )

    def _notifications(self) -> dict[str, Any]:
        reply = self._call("get_bucket_notification_configuration")
        return {name: value for name, value in reply.items() if name != "ResponseMetadata"}

    def _call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        call = getattr(self.s3, operation)
        create = (
            f'To have the stack create one, put buckets = ["{self.name}"] in tidegate.toml. '
            "Or watch a bucket of your own."
        )
        try:
            return dict(call(Bucket=self.name, ExpectedBucketOwner=self.account, **arguments))
        except ClientError as error:
            match error.response["Error"]["Code"]:
                case "NoSuchBucket":
                    raise Refused(
                        f"The DAGs watch s3://{self.name}, and there is no such bucket. {create}"
                    ) from None
                case "AccessDenied" | "AllAccessDisabled":
                    raise Forbidden(
                        f"The DAGs watch s3://{self.name}, which is not a bucket of the account "
                        f"{self.account}, or has a policy that refuses {error.operation_name}. "
                        f"{create}"
                    ) from None
            raise

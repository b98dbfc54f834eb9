"""The buckets, buses, queues, topic and networks that a project expects to find in the account."""

from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ClientError

from tidegate.aws.watched_buckets import Forbidden, WatchedBucket
from tidegate.errors import Refused
from tidegate.settings import Profile
from tidegate_cli.account.findings import Finding, code_of, failed, not_made, ok, warning
from tidegate_cli.client.aws import Aws
from tidegate_infra.sources import WATCHER_SECONDS, queue_name


@dataclass(frozen=True)
class Surroundings:
    aws: Aws
    account: str

    @property
    def _region(self) -> str:
        return str(self.aws.session.region_name)

    def watched_bucket(self, name: str) -> Finding:
        s3 = self.aws.client("s3")
        bucket = WatchedBucket(s3, name, self.account)
        try:
            bucket.require_usable()
            announcing = bucket.is_announcing()
        except Refused as refusal:
            listed = s3.list_buckets()["Buckets"] if isinstance(refusal, Forbidden) else ()
            if any(each["Name"] == name for each in listed):
                return not_made("It is the account's, and you may not read its settings.")
            detail, _, remedy = str(refusal).partition(". ")
            return failed(f"{detail}.", remedy)
        if announcing:
            return ok("It sends its events to EventBridge.")
        return ok("The deploy will have it send its events to EventBridge.")

    def used_bucket(self, name: str) -> Finding:
        """Only a task can fail for it, and only if it goes there."""
        try:
            self.aws.client("s3").head_bucket(Bucket=name)
        except ClientError as error:
            if code_of(error) not in ("404", "NoSuchBucket"):
                raise
            remedy = f'Create it, or put buckets = ["{name}"] in tidegate.toml.'
            return warning("There is no such bucket, so a task that uses it will fail.", remedy)
        return ok("It exists.")

    def bus(self, bus: str) -> Finding:
        if elsewhere := self._elsewhere(bus, own_account=True):
            return failed(elsewhere, "Forward its events to a bus here, and watch that one.")
        events = self.aws.client("events")
        try:
            events.describe_event_bus(Name=bus)
        except events.exceptions.ResourceNotFoundException:
            return failed(
                f"There is no such bus in {self._region}.", "Create it, or mend its name."
            )
        return ok("It exists.")

    def queue(self, queue: str) -> Finding:
        if elsewhere := self._elsewhere(queue, own_account=False):
            return failed(elsewhere, "Deploy there, or watch a queue here.")
        sqs = self.aws.client("sqs")
        owner = queue.split(":")[4] if queue.startswith("arn:") else self.account
        try:
            found = sqs.get_queue_url(QueueName=queue_name(queue), QueueOwnerAWSAccountId=owner)
        except sqs.exceptions.QueueDoesNotExist:
            if owner != self.account:
                return not_made("SQS does not show you this queue of another account.")
            remedy = "Create it, or mend its name."
            return failed(f"There is no such queue in {self._region}.", remedy)
        reply = sqs.get_queue_attributes(QueueUrl=found["QueueUrl"], AttributeNames=["All"])
        attributes = reply["Attributes"]
        if (hidden := int(attributes["VisibilityTimeout"])) < WATCHER_SECONDS:
            detail = f"Its visibility time-out is {hidden} s, and Lambda refuses less than"
            return failed(f"{detail} {WATCHER_SECONDS}.", "Set it to 180 seconds.")
        if attributes.get("KmsMasterKeyId", "alias/aws/sqs") != "alias/aws/sqs":
            remedy = "After the deploy, allow the watcher's role kms:Decrypt in the key's policy."
            return warning("It is encrypted with a key of your own.", remedy)
        return ok("It exists, and hides a message for long enough.")

    def topic(self, arn: str) -> Finding:
        if elsewhere := self._elsewhere(arn, own_account=False):
            return failed(elsewhere, "Set alert_topic to a topic here.")
        sns = self.aws.client("sns")
        try:
            sns.get_topic_attributes(TopicArn=arn)
        except sns.exceptions.NotFoundException:
            return failed("There is no such topic.", "Create it, or remove alert_topic.")
        return ok("It exists.")

    def network(self, profile: Profile, *, has_function: bool) -> Finding:
        ec2 = self.aws.client("ec2")
        try:
            subnets = ec2.describe_subnets(SubnetIds=[*profile.subnets])["Subnets"]
            groups = ec2.describe_security_groups(GroupIds=[*profile.security_groups])
        except ClientError as error:
            if not code_of(error).endswith(("NotFound", "Malformed")):
                raise
            remedy = f"Name subnets and security groups of this account in {self._region}."
            return failed(error.response["Error"]["Message"], remedy)
        vpcs = sorted({each["VpcId"] for each in (*subnets, *groups["SecurityGroups"])})
        if len(vpcs) > 1:
            return failed(f"They are spread over {' and '.join(vpcs)}.", "Keep to one VPC.")
        in_vpc = [{"Name": "vpc-id", "Values": vpcs}]
        tables = ec2.describe_route_tables(Filters=in_vpc)["RouteTables"]
        # A function never has a public address, so an internet gateway is of no use to it.
        public = profile.public_ip and not has_function
        if cut_off := [each for each in profile.subnets if not _leads_out(tables, each, public)]:
            return warning(
                f"Nothing leads out of {', '.join(cut_off)}, so its tasks may not reach AWS.",
                "Use subnets with a NAT gateway, unless the VPC has an endpoint for each service.",
            )
        return ok(f"They are in {vpcs[0]}, and have a way out.")

    def _elsewhere(self, name: str, *, own_account: bool) -> str | None:
        if not name.startswith("arn:"):
            return None
        region, account = name.split(":")[3:5]
        if region != self._region:
            return f"It is in {region}, and the stack is in {self._region}."
        if own_account and account != self.account:
            return f"It is in the account {account}, and the stack is in {self.account}."
        return None


def _leads_out(tables: list[dict[str, Any]], subnet: str, public: bool) -> bool:
    def associated(key: str, value: object) -> list[dict[str, Any]]:
        return [t for t in tables if any(each.get(key) == value for each in t["Associations"])]

    return any(
        route.get("DestinationCidrBlock") == "0.0.0.0/0"
        and route.get("State") != "blackhole"
        and (public or not route.get("GatewayId", "").startswith("igw-"))
        for table in associated("SubnetId", subnet) or associated("Main", True)
        for route in table["Routes"]
    )

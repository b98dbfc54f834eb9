"""What holds data. A changed logical id here would replace a resource and orphan its contents."""

from typing import cast

from aws_cdk import Duration, RemovalPolicy, Stack
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from constructs import Construct

from tidegate.settings import Settings

# CloudFormation adds one index per update, so they are all there from the start.
_INDEXES = ("gsi1", "gsi2", "gsi3", "gsi4")


def removal_policy(settings: Settings) -> RemovalPolicy:
    """Whatever the setting, a first deploy that fails leaves nothing behind."""
    return RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE if settings.keep_data else RemovalPolicy.DESTROY


def tls_only(action: str, *resources: str) -> iam.PolicyStatement:
    """Like CDK's `enforce_ssl`, but calls between AWS's own services are exempt."""
    return iam.PolicyStatement(
        effect=iam.Effect.DENY,
        principals=[iam.AnyPrincipal()],
        actions=[action],
        resources=list(resources),
        conditions={"Bool": {"aws:SecureTransport": "false", "aws:PrincipalIsAWSService": "false"}},
    )


class Storage(Construct):
    def __init__(self, scope: Construct, id: str, settings: Settings) -> None:
        super().__init__(scope, id)
        self.table = dynamodb.Table(
            self,
            "Table",
            partition_key=_text_key("pk"),
            sort_key=_text_key("sk"),
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            stream=dynamodb.StreamViewType.NEW_IMAGE,
            time_to_live_attribute="expires_at",
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
            removal_policy=removal_policy(settings),
        )
        for index in _INDEXES:
            self.table.add_global_secondary_index(
                index_name=index,
                partition_key=_text_key(f"{index}pk"),
                sort_key=_text_key(f"{index}sk"),
            )

        self.bucket = _bucket(self, "Bucket", settings)
        # A container reads its order as it starts.
        self.bucket.add_lifecycle_rule(prefix="orders/", expiration=Duration.days(7))
        # The events of a large commit, which are recorded within seconds. A job that cannot be
        # finished raises an alert and is never given up, so this leaves a year to mend the cause.
        self.bucket.add_lifecycle_rule(prefix="outbox/", expiration=Duration.days(365))
        # A task token is of no use once its execution has ended, which it does within a year.
        self.bucket.add_lifecycle_rule(prefix="tokens/", expiration=Duration.days(366))
        data = Construct(self, "Data")
        self.data_buckets = {name: _bucket(data, name, settings) for name in settings.buckets}
        for bucket in self.data_buckets.values():
            # Set on the resource itself: CDK's own switch would add a function to the stack.
            cast(s3.CfnBucket, bucket.node.default_child).add_property_override(
                "NotificationConfiguration.EventBridgeConfiguration.EventBridgeEnabled", True
            )

    @property
    def bucket_names_json(self) -> str:
        names = {short: bucket.bucket_name for short, bucket in self.data_buckets.items()}
        return Stack.of(self).to_json_string(names)

    def real_name(self, bucket: str) -> str:
        """The name in S3 of a bucket as a DAG names it."""
        return self.data_buckets[bucket].bucket_name if bucket in self.data_buckets else bucket

    def read_table(self) -> iam.PolicyStatement:
        return iam.PolicyStatement(
            actions=["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"],
            resources=[self.table.table_arn, f"{self.table.table_arn}/index/*"],
        )

    def write_table(self) -> iam.PolicyStatement:
        return iam.PolicyStatement(
            actions=["dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"],
            resources=[self.table.table_arn],
        )

    def list_objects(self) -> iam.PolicyStatement:
        """Without this, S3 answers a read of a missing key with AccessDenied."""
        return iam.PolicyStatement(actions=["s3:ListBucket"], resources=[self.bucket.bucket_arn])

    def read_objects(self, *folders: str) -> iam.PolicyStatement:
        return iam.PolicyStatement(actions=["s3:GetObject"], resources=self.folder_arns(*folders))

    def write_objects(self, *folders: str) -> iam.PolicyStatement:
        return iam.PolicyStatement(actions=["s3:PutObject"], resources=self.folder_arns(*folders))

    def delete_objects(self, *folders: str) -> iam.PolicyStatement:
        arns = self.folder_arns(*folders)
        return iam.PolicyStatement(actions=["s3:DeleteObject"], resources=arns)

    def folder_arns(self, *folders: str) -> list[str]:
        return [self.bucket.arn_for_objects(f"{folder}/*") for folder in folders]


def _text_key(name: str) -> dynamodb.Attribute:
    return dynamodb.Attribute(name=name, type=dynamodb.AttributeType.STRING)


def _bucket(scope: Construct, id: str, settings: Settings) -> s3.Bucket:
    bucket = s3.Bucket(
        scope,
        id,
        block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
        encryption=s3.BucketEncryption.S3_MANAGED,
        lifecycle_rules=[
            s3.LifecycleRule(abort_incomplete_multipart_upload_after=Duration.days(7))
        ],
        removal_policy=removal_policy(settings),
    )
    bucket.add_to_resource_policy(tls_only("s3:*", bucket.bucket_arn, bucket.arn_for_objects("*")))
    return bucket

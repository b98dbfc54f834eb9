"""The steps of a deploy and a destroy that the registrar takes, as custom resources."""

from collections.abc import Sequence
from typing import Any

from aws_cdk import Aws, CustomResource, Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from constructs import Construct

from tidegate import limits
from tidegate_infra.access import find_stack
from tidegate_infra.names import Names
from tidegate_infra.shape import Shape
from tidegate_infra.storage import Storage

# How long a request may wait for the registrar, while tasks take all of Lambda's concurrency.
_QUEUED = Duration.minutes(5)
_REMOVE = ["s3:ListBucketVersions", "s3:DeleteObject", "s3:DeleteObjectVersion", "s3:DeleteBucket"]


class Lifecycle(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        shape: Shape,
        names: Names,
        storage: Storage,
        registrar: lambda_.Function,
    ) -> None:
        super().__init__(scope, id)
        self._names, self._registrar = names, registrar
        # Lambda would repeat a request for hours, long after CloudFormation has rolled back.
        self._once = lambda_.CfnEventInvokeConfig(
            self,
            "Once",
            function_name=registrar.function_name,
            qualifier="$LATEST",
            maximum_retry_attempts=0,
            maximum_event_age_in_seconds=_QUEUED.to_seconds(),
        )
        registrar.add_to_role_policy(find_stack())
        self._removals(storage, shape.settings.keep_data)
        if shape.existing_buckets:
            self._notifications(shape.existing_buckets)

    def step(self, scope: Construct, id: str, kind: str, **properties: Any) -> CustomResource:
        resource = CustomResource(
            scope,
            id,
            resource_type=f"Custom::Tidegate{kind}",
            service_token=self._registrar.function_arn,
            # If the registrar dies without an answer, CloudFormation would wait for an hour.
            service_timeout=_QUEUED.plus(Duration.seconds(limits.LAMBDA_SECONDS + 60)),
            properties=properties,
        )
        resource.node.add_dependency(self._once)
        return resource

    def _removals(self, storage: Storage, keep: bool) -> None:
        """CloudFormation deletes no full bucket. Even a kept one goes if a first deploy fails."""

        def removal(id: str, bucket: s3.Bucket) -> CustomResource:
            return self.step(self, id, "BucketRemoval", Bucket=bucket.bucket_name, Keep=keep)

        def places(bucket: s3.Bucket) -> list[str]:
            return [bucket.bucket_arn, bucket.arn_for_objects("*")]

        role = self._registrar.role
        assert role
        self._registrar.add_to_role_policy(
            iam.PolicyStatement(actions=_REMOVE, resources=places(storage.bucket))
        )
        removal("Removal", storage.bucket)
        for name, bucket in storage.data_buckets.items():
            # In the bucket's policy: when a name leaves the list, the role's has already changed.
            principal = iam.ArnPrincipal(role.role_arn)
            bucket.add_to_resource_policy(
                iam.PolicyStatement(
                    principals=[principal], actions=_REMOVE, resources=places(bucket)
                )
            )
            removal(f"Removal-{name}", bucket).node.add_dependency(bucket)

    def _notifications(self, buckets: list[str]) -> None:
        self._registrar.add_to_role_policy(
            iam.PolicyStatement(
                actions=[
                    *("s3:GetBucketLocation", "s3:GetBucketNotification"),
                    "s3:PutBucketNotification",
                ],
                resources=[f"arn:{Aws.PARTITION}:s3:::{name}" for name in buckets],
            )
        )
        self.step(self, "Notifications", "Notifications", Buckets=buckets)

    def allow_winding_down(self, policies: Sequence[str], cluster: str | None) -> None:
        """`policies` are the ARNs of those that people attach."""
        names = self._names
        statements = [
            iam.PolicyStatement(actions=["states:ListExecutions"], resources=[names.machine_arn]),
            iam.PolicyStatement(actions=["states:StopExecution"], resources=[names.executions_arn]),
            # This action takes no resource.
            iam.PolicyStatement(actions=["scheduler:ListSchedules"], resources=["*"]),
            iam.PolicyStatement(
                actions=["scheduler:DeleteSchedule"], resources=[names.schedules_arn]
            ),
            iam.PolicyStatement(actions=["iam:ListEntitiesForPolicy"], resources=list(policies)),
            iam.PolicyStatement(
                actions=[f"iam:Detach{kind}Policy" for kind in ("Role", "User", "Group")],
                resources=["*"],
                conditions={"ArnEquals": {"iam:PolicyARN": list(policies)}},
            ),
        ]
        if cluster:
            arn = Stack.of(self).format_arn(
                service="ecs", resource="cluster", resource_name=cluster
            )
            statements.append(
                iam.PolicyStatement(
                    actions=["ecs:ListTasks", "ecs:DescribeTasks", "ecs:StopTask"],
                    resources=["*"],
                    conditions={"ArnEquals": {"ecs:cluster": arn}},
                )
            )
        # Apart from the function's own policy, which the function would have to wait for.
        assert self._registrar.role
        iam.Policy(self, "WindDown", roles=[self._registrar.role], statements=statements)

"""What all the functions have in common: the layer, a role of their own, and a log group."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

from aws_cdk import Duration
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from tidegate.settings import Settings
from tidegate_infra.plan import Plan
from tidegate_infra.storage import Storage, removal_policy


def log_group(scope: Construct, settings: Settings) -> logs.LogGroup:
    group = logs.LogGroup(scope, "Logs", removal_policy=removal_policy(settings))
    # CDK takes the period as an enumeration of words, the settings as days.
    cast(logs.CfnLogGroup, group.node.default_child).retention_in_days = settings.log_retention_days
    return group


class Functions(Construct):
    def __init__(self, scope: Construct, id: str, plan: Plan, storage: Storage) -> None:
        super().__init__(scope, id)
        self._settings = plan.shape.settings
        self._runtime = lambda_.Runtime(f"python{plan.target.python}", lambda_.RuntimeFamily.PYTHON)
        self._architecture = (
            lambda_.Architecture.ARM_64
            if plan.target.architecture == "arm64"
            else lambda_.Architecture.X86_64
        )
        self.environment = {
            "TIDEGATE_TABLE": storage.table.table_name,
            "TIDEGATE_BUCKET": storage.bucket.bucket_name,
            "TIDEGATE_BUCKETS": storage.bucket_names_json,
        }
        self._layer = lambda_.LayerVersion(
            self,
            "Layer",
            code=lambda_.Code.from_asset(str(plan.bundles.layer)),
            description="The tidegate package and what it needs",
        )

    def create(
        self,
        scope: Construct,
        id: str,
        *,
        handler: str,
        bundle: Path,
        memory: int,
        timeout: int,
        environment: Mapping[str, str],
        statements: Sequence[iam.PolicyStatement],
        policies: Sequence[iam.IManagedPolicy] = (),
        name: str | None = None,
        dead_letters: sqs.IQueue | None = None,
    ) -> lambda_.Function:
        scope = Construct(scope, id)
        group = log_group(scope, self._settings)
        role = iam.Role(
            scope,
            "Role",
            assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"),
            managed_policies=list(policies),
        )
        group.grant_write(role)
        return lambda_.Function(
            scope,
            "Default",
            function_name=name,
            description=f"Tidegate {handler}",
            runtime=self._runtime,
            architecture=self._architecture,
            code=lambda_.Code.from_asset(str(bundle)),
            handler=f"tidegate_functions.{handler}.handler",
            layers=[self._layer],
            memory_size=memory,
            timeout=Duration.seconds(timeout),
            environment={
                "POWERTOOLS_SERVICE_NAME": f"tidegate-{handler}",
                **environment,
                **self.environment,
            },
            role=role,
            initial_policy=list(statements),
            log_group=group,
            dead_letter_queue=dead_letters,
            # Lambda would cut a chain of assets at about 16 calls. The scheduler has its own guard.
            recursive_loop=lambda_.RecursiveLoop.ALLOW,
        )

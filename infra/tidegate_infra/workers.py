"""The functions that run users' code: one for each profile, each with its own role."""

from typing import get_args

from aws_cdk import Aws
from aws_cdk import aws_iam as iam
from constructs import Construct

from tidegate.operators.latest_only import TIMEZONE_VARIABLE
from tidegate.sdk.secrets import PREFIX_VARIABLE, Kind
from tidegate.settings import Statement
from tidegate_infra.functions import Functions
from tidegate_infra.locations import Patterns
from tidegate_infra.names import Names
from tidegate_infra.plan import Plan
from tidegate_infra.storage import Storage

_WORKERS_FOLDERS = ("xcoms", "logs", "outcomes")
_CONTROL_FOLDERS = ("releases", "outbox")
_READ_S3 = ["s3:Get*", "s3:List*"]


class Workers(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        plan: Plan,
        names: Names,
        storage: Storage,
        functions: Functions,
    ) -> None:
        super().__init__(scope, id)
        # Managed, so that all the room for inline policies is left to a profile's own statements.
        policies = [
            iam.ManagedPolicy(self, "Read", statements=_reads(storage, plan.shape.readable)),
            iam.ManagedPolicy(self, "Write", statements=_writes(storage, plan.shape.writable)),
            iam.ManagedPolicy(self, "Secrets", statements=_secret_reads(names)),
        ]
        environment = {
            PREFIX_VARIABLE: names.secrets_prefix,
            TIMEZONE_VARIABLE: plan.shape.settings.timezone,
        }
        profiles = Construct(self, "Profile")
        workers = {
            name: functions.create(
                profiles,
                # In brackets: CDK gives the ids "Default" and "Resource" a meaning of its own.
                f"[{name}]",
                name=names.worker_prefix + name,
                handler="worker",
                bundle=plan.bundles.worker,
                memory=profile.memory,
                timeout=profile.timeout,
                environment=profile.environment | environment,
                statements=[_statement(statement) for statement in profile.statements],
                policies=policies,
            )
            for name, profile in plan.shape.settings.profiles.items()
        }
        self.roles = {name: worker.role for name, worker in workers.items() if worker.role}
        # A DAG could name the stack's own bucket as an outlet. Only the bucket's policy can
        # say "nowhere in here but these folders" and leave other buckets alone.
        roles = [role.role_arn for role in self.roles.values()]
        storage.bucket.add_to_resource_policy(
            iam.PolicyStatement(
                effect=iam.Effect.DENY,
                principals=[iam.AnyPrincipal()],
                actions=["s3:PutObject", "s3:DeleteObject"],
                not_resources=storage.folder_arns(*_WORKERS_FOLDERS),
                conditions={"ArnEquals": {"aws:PrincipalArn": roles}},
            )
        )


def _reads(storage: Storage, readable: Patterns) -> list[iam.PolicyStatement]:
    statements = [
        storage.read_table(),
        storage.list_objects(),
        storage.read_objects("releases", "xcoms"),
    ]
    if readable:
        statements += [
            iam.PolicyStatement(
                actions=["s3:ListBucket", "s3:GetBucketLocation"],
                resources=[_bucket_arn(storage, bucket) for bucket in readable],
            ),
            iam.PolicyStatement(
                actions=["s3:GetObject", "s3:GetObjectVersion", "s3:GetObjectTagging"],
                resources=_object_arns(storage, readable),
            ),
        ]
    return statements


def _writes(storage: Storage, writable: Patterns) -> list[iam.PolicyStatement]:
    statements = [
        storage.write_objects(*_WORKERS_FOLDERS),
        # These two hold however wide a profile's own statements are.
        iam.PolicyStatement(
            effect=iam.Effect.DENY,
            not_actions=_READ_S3,
            resources=[storage.bucket.bucket_arn, *storage.folder_arns(*_CONTROL_FOLDERS)],
        ),
        iam.PolicyStatement(
            effect=iam.Effect.DENY,
            not_actions=storage.read_table().actions,
            resources=[storage.table.table_arn],
        ),
    ]
    if writable:
        statements.append(
            iam.PolicyStatement(
                actions=[
                    "s3:PutObject",
                    "s3:PutObjectTagging",
                    "s3:DeleteObject",
                    "s3:AbortMultipartUpload",
                ],
                resources=_object_arns(storage, writable),
            )
        )
    return statements


def _secret_reads(names: Names) -> list[iam.PolicyStatement]:
    return [
        iam.PolicyStatement(actions=[action], resources=[arn(kind) for kind in get_args(Kind)])
        for action, arn in (
            ("ssm:GetParameter", names.parameters_arn),
            ("secretsmanager:GetSecretValue", names.secrets_arn),
        )
    ]


def _bucket_arn(storage: Storage, bucket: str) -> str:
    return f"arn:{Aws.PARTITION}:s3:::{storage.real_name(bucket)}"


def _object_arns(storage: Storage, patterns: Patterns) -> list[str]:
    return [
        f"{_bucket_arn(storage, bucket)}/{key}" for bucket, keys in patterns.items() for key in keys
    ]


def _statement(statement: Statement) -> iam.PolicyStatement:
    return iam.PolicyStatement(
        effect=iam.Effect.ALLOW if statement.effect == "Allow" else iam.Effect.DENY,
        actions=list(statement.actions),
        resources=list(statement.resources),
        conditions=statement.conditions or None,
    )

"""Who runs users' code: a role for each profile, and a function for each on Lambda."""

from email.utils import parseaddr
from functools import cached_property
from typing import cast, get_args

from aws_cdk import Aws
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from tidegate import limits
from tidegate.model.secret_names import Kind, Prefixes
from tidegate.operators.latest_only import TIMEZONE_VARIABLE
from tidegate.sdk.configuration.options import options_of
from tidegate.settings import Profile, Statement
from tidegate_infra.copies import Copies
from tidegate_infra.functions import Functions
from tidegate_infra.locations import Patterns
from tidegate_infra.names import Names
from tidegate_infra.plan import Plan
from tidegate_infra.storage import Storage

_WORKERS_FOLDERS = ("xcoms", "logs", "outcomes", "state")
_CONTROL_FOLDERS = ("releases", "outbox")
_READ_S3 = ["s3:Get*", "s3:List*"]
# Lambda requires these on every resource.
_JOIN_VPC = [
    *("ec2:CreateNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DeleteNetworkInterface"),
    *("ec2:DescribeSubnets", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses"),
]
# These actions take no resource. The token is what confines them.
REPORT_BY_TOKEN = ["states:SendTaskSuccess", "states:SendTaskFailure", "states:SendTaskHeartbeat"]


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
        self._plan, self._storage, self._functions = plan, storage, functions
        prefixes = Prefixes(names.secrets_prefix, plan.shape.settings.secrets_prefix)
        self._variables = {
            **prefixes.environment,
            TIMEZONE_VARIABLE: plan.shape.settings.timezone,
        }
        # Managed, so that all the room for inline policies is left to a profile's own statements.
        self._policies = [
            iam.ManagedPolicy(self, "Read", statements=_reads(storage, plan.shape.readable)),
            iam.ManagedPolicy(self, "Write", statements=_writes(storage, plan.shape.writable)),
            iam.ManagedPolicy(self, "Secrets", statements=_secrets(names, prefixes)),
        ]
        if sender := options_of(plan.shape.settings).get("email.from_email"):
            self._policies.append(iam.ManagedPolicy(self, "Mail", statements=[_mails_as(sender)]))
        self._profiles = Construct(self, "Profile")
        self.roles = {
            name: self._function(name, profile, names.worker_prefix + name)
            for name, profile in plan.shape.settings.functions.items()
        }

    @cached_property
    def copies(self) -> Copies:
        """Only a stack with containers or large packages has this."""
        return Copies(self, "Copies", self._plan, self._storage, self._functions)

    def environment(self, name: str) -> dict[str, str]:
        """What a profile's tasks find on any executor."""
        own = self._plan.shape.settings.profiles[name].environment
        return own | self._variables | self._functions.environment

    def role_for(self, name: str, principal: iam.IPrincipal) -> iam.Role:
        """The profile's one role, which this principal may now assume too."""
        if trust := name in self.roles and self.roles[name].assume_role_policy:
            trust.add_statements(
                iam.PolicyStatement(actions=["sts:AssumeRole"], principals=[principal])
            )
            return self.roles[name]
        # At the path of a function's role, so that it stays when the profile's executor changes.
        scope = Construct(self._profiles, f"[{name}]")
        role = iam.Role(scope, "Role", assumed_by=principal, managed_policies=self._policies)
        for statement in self._plan.shape.settings.profiles[name].statements:
            role.add_to_policy(_statement(statement))
        return self.roles.setdefault(name, role)

    def fence_in(self) -> None:
        """Call this once every role is made, since a DAG could name the stack's bucket as outlet.

        Only the bucket's policy can say "nowhere in here but these folders" and leave other
        buckets alone.
        """
        roles = [role.role_arn for role in self.roles.values()]
        self._storage.bucket.add_to_resource_policy(
            iam.PolicyStatement(
                effect=iam.Effect.DENY,
                principals=[iam.AnyPrincipal()],
                actions=["s3:PutObject", "s3:DeleteObject"],
                not_resources=self._storage.folder_arns(*_WORKERS_FOLDERS),
                conditions={"ArnEquals": {"aws:PrincipalArn": roles}},
            )
        )

    def _function(self, name: str, profile: Profile, function_name: str) -> iam.Role:
        bundle = self._plan.bundles.worker_of(name)
        function = self._functions.create(
            self._profiles,
            # In brackets: CDK gives the ids "Default" and "Resource" a meaning of its own.
            f"[{name}]",
            name=function_name,
            handler="worker",
            bundle=bundle.code,
            memory=profile.memory,
            timeout=profile.timeout,
            environment=_with_layer_on_path(self.environment(name)),
            statements=[_statement(statement) for statement in profile.statements],
            policies=self._policies,
        )
        resource = cast(lambda_.CfnFunction, function.node.default_child)
        if bundle.parts:
            self.copies.add_parts(bundle.parts, resource)
        if bundle.disk:
            least, most = limits.LAMBDA_DISK
            resource.add_property_override("EphemeralStorage.Size", min(least + bundle.disk, most))
        if profile.subnets:
            # Set on the resource itself: CDK's own option wants to look the VPC up.
            resource.add_property_override(
                "VpcConfig",
                {"SubnetIds": [*profile.subnets], "SecurityGroupIds": [*profile.security_groups]},
            )
            function.add_to_role_policy(iam.PolicyStatement(actions=_JOIN_VPC, resources=["*"]))
        return cast(iam.Role, function.role)


def _with_layer_on_path(environment: dict[str, str]) -> dict[str, str]:
    """Lambda adds the layer to Python's path only for a function that sets no PYTHONPATH."""
    if "PYTHONPATH" not in environment:
        return environment
    folders = filter(None, [environment["PYTHONPATH"], "/opt/python", "/var/runtime"])
    return environment | {"PYTHONPATH": ":".join(folders)}


def _reads(storage: Storage, readable: Patterns) -> list[iam.PolicyStatement]:
    statements = [
        storage.read_table(),
        storage.list_objects(),
        storage.read_objects("releases", "xcoms", "state"),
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
        storage.delete_objects("state"),
        # These hold however wide a profile's own statements are.
        iam.PolicyStatement(
            effect=iam.Effect.DENY, actions=["s3:*"], resources=storage.folder_arns("tokens")
        ),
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


def _secrets(names: Names, prefixes: Prefixes) -> list[iam.PolicyStatement]:
    """A task reads them all, and changes only the stack's own variables."""
    read = [place for kind in get_args(Kind) for place in prefixes.read(kind)]
    own = names.parameter_arn(prefixes.written("variables").folder)
    allowed = {
        ("ssm:GetParameter",): [
            names.parameter_arn(f"{p.folder}*") for p in read if p.service == "Parameter Store"
        ],
        ("secretsmanager:GetSecretValue",): [
            names.secret_arn(f"{p.folder}*") for p in read if p.service == "Secrets Manager"
        ],
        ("ssm:PutParameter", "ssm:DeleteParameter"): [f"{own}*"],
        ("ssm:GetParametersByPath",): [own.removesuffix("/"), f"{own}*"],
    }
    return [iam.PolicyStatement(actions=[*each], resources=arns) for each, arns in allowed.items()]


def _mails_as(sender: str) -> iam.PolicyStatement:
    """Only the condition can confine it: in its sandbox, SES checks the recipients' ARNs too."""
    ses = f"arn:{Aws.PARTITION}:ses:{Aws.REGION}:{Aws.ACCOUNT_ID}"
    return iam.PolicyStatement(
        actions=["ses:SendRawEmail"],
        resources=[f"{ses}:identity/*", f"{ses}:configuration-set/*"],
        conditions={"StringEquals": {"ses:FromAddress": parseaddr(sender)[1]}},
    )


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

"""The container executor: a cluster, and a Fargate task definition for each profile in use."""

import re
from collections.abc import Mapping
from functools import cached_property
from importlib import resources
from typing import Any

from aws_cdk import Aws, Stack
from aws_cdk import aws_ecs as ecs
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from tidegate.aws.containers import CONTAINER_NAME, NETWORKS_VARIABLE, cluster_name
from tidegate.model.container_sizes import fargate_size
from tidegate.settings import Profile
from tidegate_infra.bundles import LAYER_ROOT
from tidegate_infra.functions import log_group
from tidegate_infra.names import Names
from tidegate_infra.network import Network
from tidegate_infra.plan import Plan
from tidegate_infra.storage import Storage
from tidegate_infra.workers import REPORT_BY_TOKEN, Workers

_SERVICE = "ecs-tasks.amazonaws.com"
_STOCK_IMAGE = "public.ecr.aws/docker/library/python:{}-slim"
_PRIVATE_IMAGE = re.compile(r"(?P<account>\d{12})\.dkr\.ecr\.(?P<region>[\w-]+)\.[^/]+/([^:@]+).*")


def container_principal() -> iam.IPrincipal:
    return iam.ServicePrincipal(
        _SERVICE, conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}}
    )


class Containers(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        plan: Plan,
        names: Names,
        storage: Storage,
        workers: Workers,
    ) -> None:
        super().__init__(scope, id)
        self._plan, self._names, self._storage = plan, names, storage
        name = cluster_name(names.worker_prefix)
        self._cluster = ecs.CfnCluster(self, "Cluster", cluster_name=name)
        self.outputs = {"Cluster": self._cluster.ref}
        self._logs = log_group(self, plan.shape.settings)
        self._copies = workers.copies
        self._execution_role = iam.Role(self, "ExecutionRole", assumed_by=container_principal())
        self._logs.grant_write(self._execution_role)
        self._passed: list[iam.IRole] = [self._execution_role]
        self._networks = {}
        for name in plan.shape.profiles_on("container"):
            profile = plan.shape.settings.profiles[name]
            role = workers.role_for(name, container_principal())
            self._define(name, profile, role, workers.environment(name))
            self._networks[name] = self._network_of(profile)

    def run_by(self, runner: lambda_.Function, scheduler: lambda_.Function) -> None:
        """The runner starts containers. The scheduler looks after them and stops them."""
        stack, prefix = Stack.of(self), self._names.worker_prefix
        runner.add_environment(NETWORKS_VARIABLE, stack.to_json_string(self._networks))
        for statement in (
            self._storage.write_objects("orders"),
            iam.PolicyStatement(
                actions=["ecs:RunTask"],
                resources=[self._arn("task-definition", f"{prefix}{n}:*") for n in self._networks],
                conditions={"ArnEquals": {"ecs:cluster": self._cluster.attr_arn}},
            ),
            iam.PolicyStatement(
                actions=["iam:PassRole"],
                resources=[role.role_arn for role in self._passed],
                conditions={"StringEquals": {"iam:PassedToService": _SERVICE}},
            ),
        ):
            runner.add_to_role_policy(statement)
        scheduler.add_to_role_policy(
            iam.PolicyStatement(
                actions=["ecs:DescribeTasks", "ecs:StopTask"],
                resources=[self._arn("task", f"{cluster_name(prefix)}/*")],
            )
        )

    def _arn(self, resource: str, name: str) -> str:
        return Stack.of(self).format_arn(service="ecs", resource=resource, resource_name=name)

    @cached_property
    def _own_network(self) -> Network:
        return Network(self, "Network")

    def _network_of(self, profile: Profile) -> dict[str, Any]:
        return {
            "subnets": list(profile.subnets or self._own_network.subnets),
            "securityGroups": list(profile.security_groups or [self._own_network.security_group]),
            "assignPublicIp": "ENABLED" if profile.public_ip or not profile.subnets else "DISABLED",
        }

    def _define(
        self, name: str, profile: Profile, role: iam.Role, environment: Mapping[str, str]
    ) -> None:
        role.add_to_policy(self._storage.read_objects("orders"))
        role.add_to_policy(iam.PolicyStatement(actions=REPORT_BY_TOKEN, resources=["*"]))
        self._passed.append(role)
        target = self._plan.target
        image = profile.image or _STOCK_IMAGE.format(target.python)
        self._allow_pull(image)
        cpu, memory = fargate_size(profile.cpu, profile.memory)
        definition = ecs.CfnTaskDefinition(
            self,
            f"[{name}]",
            family=self._names.worker_prefix + name,
            requires_compatibilities=["FARGATE"],
            network_mode="awsvpc",
            cpu=str(cpu),
            memory=str(memory),
            runtime_platform=ecs.CfnTaskDefinition.RuntimePlatformProperty(
                cpu_architecture=target.architecture.upper(), operating_system_family="LINUX"
            ),
            task_role_arn=role.role_arn,
            execution_role_arn=self._execution_role.role_arn,
        )
        variables = {**environment, "TIDEGATE_BUNDLES": self._bundles(name, definition)}
        definition.container_definitions = [self._container(name, image, variables)]

    def _bundles(self, name: str, definition: ecs.CfnTaskDefinition) -> str:
        """In the order of Lambda's path, each with the folder in it that holds the packages."""
        bundles, bucket = self._plan.bundles, self._storage.bucket.bucket_name
        assert bundles.sdk
        worker = bundles.worker_of(name)
        self._copies.add_parts(worker.parts, definition)
        listed = [
            {"object": f"{bucket}/{self._copies.add_bundle(file, definition)}", "root": root}
            for file, root in ((worker.code, ""), (bundles.layer, LAYER_ROOT), (bundles.sdk, ""))
        ]
        return Stack.of(self).to_json_string(listed)

    def _container(
        self, name: str, image: str, environment: Mapping[str, str]
    ) -> ecs.CfnTaskDefinition.ContainerDefinitionProperty:
        target, types = self._plan.target, ecs.CfnTaskDefinition
        variables = {
            **environment,
            "AWS_REGION": Aws.REGION,
            "AWS_DEFAULT_REGION": Aws.REGION,
            "TIDEGATE_PYTHON": f"{target.python} on {target.architecture}",
            "TIDEGATE_S3_URL": f"https://s3.{Aws.REGION}.{Aws.URL_SUFFIX}",
        }
        bootstrap = resources.files("tidegate.executors").joinpath("bootstrap.py")
        return types.ContainerDefinitionProperty(
            name=CONTAINER_NAME,
            image=image,
            essential=True,
            entry_point=["python3", "-c"],
            command=[bootstrap.read_text(encoding="utf-8")],
            environment=[types.KeyValuePairProperty(name=k, value=v) for k, v in variables.items()],
            linux_parameters=types.LinuxParametersProperty(init_process_enabled=True),
            log_configuration=types.LogConfigurationProperty(
                log_driver="awslogs",
                options={
                    "awslogs-group": self._logs.log_group_name,
                    "awslogs-region": Aws.REGION,
                    "awslogs-stream-prefix": name,
                },
            ),
        )

    def _allow_pull(self, image: str) -> None:
        if private := _PRIVATE_IMAGE.fullmatch(image):
            repository = Stack.of(self).format_arn(
                service="ecr",
                account=private["account"],
                region=private["region"],
                resource="repository",
                resource_name=private[3],
            )
            pull = ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
            self._execution_role.add_to_policy(
                iam.PolicyStatement(actions=pull, resources=[repository])
            )
            # This action takes no resource.
            self._execution_role.add_to_policy(
                iam.PolicyStatement(actions=["ecr:GetAuthorizationToken"], resources=["*"])
            )

"""The whole deployment, put together from a construct for each concern."""

import os
from pathlib import Path

from aws_cdk import CfnOutput
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_s3_assets as assets
from constructs import Construct

from tidegate.aws.containers import cluster_name
from tidegate.model.links import CONSOLE_URL_VARIABLE
from tidegate_infra.access import Access
from tidegate_infra.alarms import Alarms
from tidegate_infra.console import Console
from tidegate_infra.containers import Containers
from tidegate_infra.control import Control
from tidegate_infra.functions import Functions
from tidegate_infra.gateway import Gateway
from tidegate_infra.lifecycle import Lifecycle
from tidegate_infra.names import Names
from tidegate_infra.outputs import DESCRIPTION_PREFIX
from tidegate_infra.plan import Plan, make_plan
from tidegate_infra.queues import Queues
from tidegate_infra.storage import Storage
from tidegate_infra.targets import target_for
from tidegate_infra.triggers import Triggers
from tidegate_infra.workers import Workers


class Deployment(Construct):
    """The resources for a plan that is already made."""

    def __init__(self, scope: Construct, id: str, plan: Plan) -> None:
        super().__init__(scope, id)
        names = Names(self)
        storage = Storage(self, "Storage", plan.shape.settings)
        functions = Functions(self, "Functions", plan, storage)
        console = Console(self, "Console", names) if plan.shape.settings.console.hosted else None
        if url := plan.shape.settings.console.url or (console and console.url):
            functions.environment[CONSOLE_URL_VARIABLE] = url
        workers = Workers(self, "Workers", plan, names, storage, functions)
        control = Control(self, "Control", plan, names, storage, functions)
        remote: dict[str, str] = {}
        if plan.shape.profiles_on("queue"):
            queues = Queues(self, "Queueing", plan.shape, names, workers)
            control.runner.add_to_role_policy(queues.send())
            remote |= queues.outputs
        if plan.shape.profiles_on("container"):
            containers = Containers(self, "Containers", plan, names, storage, workers)
            containers.run_by(control.runner, control.scheduler)
            remote |= containers.outputs
        workers.fence_in()
        Triggers(self, "Triggers", plan.shape, names, storage, control)
        Alarms(self, "Alarms", control)
        gateway = Gateway(self, "Gateway", names, control.api)
        access = Access(self, "Access", gateway)
        hosting = console.serve(plan, functions, control.api) if console else {}
        lifecycle = Lifecycle(self, "Lifecycle", plan.shape, names, storage, control.registrar)

        self.api_url: str = gateway.url
        self.buckets: dict[str, s3.IBucket] = dict(storage.data_buckets)
        self.worker_roles: dict[str, iam.IRole] = dict(workers.roles)
        outputs = {
            "ApiUrl": gateway.url,
            "Table": storage.table.table_name,
            "Bucket": storage.bucket.bucket_name,
            "Buckets": storage.bucket_names_json,
            "MachineArn": names.machine_arn,
            "SchedulerFunction": control.scheduler.function_name,
            "WatcherFunctionArn": control.watcher.function_arn,
            "RegistrarFunction": control.registrar.function_name,
            "ScheduleGroup": names.schedule_group,
            "SecretsPrefix": names.secrets_prefix,
            "AlertTopicArn": control.alert_topic_arn,
            "DeadLetterQueueUrl": control.dead_letters.queue_url,
            **{f"{name}PolicyArn": p.managed_policy_arn for name, p in access.policies.items()},
            **remote,
            **hosting,
        }
        if airflows_prefix := plan.shape.settings.secrets_prefix:
            outputs["AirflowSecretsPrefix"] = airflows_prefix
        attachable = [arn for key, arn in outputs.items() if key.endswith("PolicyArn")]
        self._register(plan, names, control, lifecycle, attachable)
        for key, value in outputs.items():
            CfnOutput(self, key, value=value, description=DESCRIPTION_PREFIX + key)

    def _register(
        self, plan: Plan, names: Names, control: Control, lifecycle: Lifecycle, policies: list[str]
    ) -> None:
        """Last of all, so that no DAG runs before everything it needs is in place.

        That also makes it the first to be deleted, which is when the stack winds down.
        """
        everything_else = self.node.children
        release = assets.Asset(self, "Release", path=str(plan.release))
        # Not only this release: a rollback registers the one before it again.
        control.registrar.add_to_role_policy(
            iam.PolicyStatement(
                actions=["s3:GetObject"], resources=[release.bucket.arn_for_objects("*")]
            )
        )
        cluster = cluster_name(names.worker_prefix) if plan.shape.profiles_on("container") else None
        lifecycle.allow_winding_down(policies, cluster)
        registration = lifecycle.step(
            self,
            "Registration",
            "Release",
            Bucket=release.s3_bucket_name,
            Key=release.s3_object_key,
            Policies=policies,
            **({"Cluster": cluster} if cluster else {}),
        )
        registration.node.add_dependency(*everything_else)


class Tidegate(Deployment):
    """Deploys the project in the folder `project`, with the settings of `stage`.

    `api_url`, `buckets` (by short name) and `worker_roles` (by profile) connect it to the rest of
    an app. A mistake in the project raises `tidegate.errors.TidegateError`.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        project: str | os.PathLike[str] = ".",
        stage: str | None = None,
    ) -> None:
        stage = stage or scope.node.try_get_context("stage")
        super().__init__(scope, id, make_plan(Path(project), stage, target_for(os.environ)))

"""The queue executor: a queue for each profile in use, and a policy for the workers' machines."""

from aws_cdk import Aws, Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from tidegate.aws.workers import queue_name
from tidegate_infra.access import find_stack
from tidegate_infra.names import Names
from tidegate_infra.shape import Shape
from tidegate_infra.storage import tls_only
from tidegate_infra.workers import REPORT_BY_TOKEN, Workers


class Queues(Construct):
    """A machine only takes orders and reports. Its tasks run as their profile's role."""

    def __init__(
        self, scope: Construct, id: str, shape: Shape, names: Names, workers: Workers
    ) -> None:
        super().__init__(scope, id)
        profiles = shape.profiles_on("queue")
        queues = {name: self._queue(name, names) for name in profiles}
        account = iam.AccountPrincipal(Aws.ACCOUNT_ID)
        roles = {name: workers.role_for(name, account).role_arn for name in profiles}
        self._arns = [queue.queue_arn for queue in queues.values()]
        take = ["sqs:ReceiveMessage", "sqs:ChangeMessageVisibility", "sqs:DeleteMessage"]
        policy = iam.ManagedPolicy(
            self,
            "Machines",
            statements=[
                find_stack(),
                iam.PolicyStatement(actions=take, resources=self._arns),
                iam.PolicyStatement(actions=["sts:AssumeRole"], resources=list(roles.values())),
                iam.PolicyStatement(actions=REPORT_BY_TOKEN, resources=["*"]),
            ],
        )
        described = {
            name: {
                "url": q.queue_url,
                "role": roles[name],
                "environment": workers.environment(name),
            }
            for name, q in queues.items()
        }
        self.outputs = {
            "Queues": Stack.of(self).to_json_string(described),
            "QueueWorkerPolicyArn": policy.managed_policy_arn,
        }

    def send(self) -> iam.PolicyStatement:
        return iam.PolicyStatement(
            actions=["sqs:GetQueueUrl", "sqs:SendMessage"], resources=self._arns
        )

    def _queue(self, profile: str, names: Names) -> sqs.Queue:
        queue = sqs.Queue(
            self,
            f"[{profile}]",
            queue_name=queue_name(names.worker_prefix, profile),
            fifo=True,
            retention_period=Duration.days(14),
            encryption=sqs.QueueEncryption.SQS_MANAGED,
        )
        queue.add_to_resource_policy(tls_only("sqs:*", queue.queue_arn))
        return queue

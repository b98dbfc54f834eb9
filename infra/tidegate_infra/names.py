"""The few names that are fixed in advance, because resources refer to each other in a cycle."""

from aws_cdk import ArnFormat, Stack
from constructs import Construct

from tidegate_infra.cache import fingerprint


class Names:
    """Unique to one construct of one stack, and short enough for Lambda's 64 characters."""

    def __init__(self, scope: Construct) -> None:
        self._stack = top = Stack.of(scope)
        while top.nested_stack_parent:  # A nested stack's own name is only known at deploy time.
            top = top.nested_stack_parent
        path = scope.node.path.removeprefix(top.node.path)
        self.base = f"{top.stack_name[:22]}-{fingerprint(top.stack_name, path)[:8]}"
        self.machine = self.schedule_group = self.base
        self.scheduler = f"{self.base}-scheduler"
        self.worker_prefix = f"{self.base}-worker-"
        # People type this one, so it is plain.
        self.secrets_prefix = f"/tidegate/{top.stack_name}"

    @property
    def machine_arn(self) -> str:
        return self._colon_arn("states", "stateMachine", self.machine)

    @property
    def executions_arn(self) -> str:
        return self._colon_arn("states", "execution", f"{self.machine}:*")

    @property
    def schedules_arn(self) -> str:
        name = f"{self.schedule_group}/*"
        return self._stack.format_arn(service="scheduler", resource="schedule", resource_name=name)

    @property
    def default_bus_arn(self) -> str:
        return self._stack.format_arn(
            service="events", resource="event-bus", resource_name="default"
        )

    def parameter_arn(self, name: str) -> str:
        name = name.removeprefix("/")
        return self._stack.format_arn(service="ssm", resource="parameter", resource_name=name)

    def secret_arn(self, name: str) -> str:
        return self._colon_arn("secretsmanager", "secret", name)

    def function_arn(self, name: str) -> str:
        return self._colon_arn("lambda", "function", name)

    def rule(self, suffix: str) -> str:
        return f"{self.base}-{suffix}"

    def rule_arn(self, suffix: str) -> str:
        name = self.rule(suffix)
        return self._stack.format_arn(service="events", resource="rule", resource_name=name)

    def rule_arn_on_any_bus(self, suffix: str) -> str:
        """On any bus but the default one, a rule's ARN has the bus before the rule's name."""
        name = f"*{self.rule(suffix)}"
        return self._stack.format_arn(service="events", resource="rule", resource_name=name)

    def queue_arn(self, queue: str) -> str:
        if queue.startswith("arn:"):
            return queue
        return self._stack.format_arn(service="sqs", resource=queue)

    def _colon_arn(self, service: str, resource: str, name: str) -> str:
        return self._stack.format_arn(
            service=service,
            resource=resource,
            resource_name=name,
            arn_format=ArnFormat.COLON_RESOURCE_NAME,
        )

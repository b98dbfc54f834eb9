"""The control plane: five functions, what each may do, and the state machine."""

from aws_cdk import Aws, Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_scheduler as scheduler
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct

from tidegate import limits
from tidegate.model.secret_names import Prefixes
from tidegate.settings import DEFAULT_PROFILE
from tidegate_infra.definition import definition
from tidegate_infra.functions import Functions
from tidegate_infra.names import Names
from tidegate_infra.plan import Plan
from tidegate_infra.sources import WATCHER_SECONDS
from tidegate_infra.storage import Storage, tls_only

# Lambda gives CPU in proportion to memory, and these functions are on every task's path.
_MEMORY = 1024
# The schedule calls the scheduler by this name, so that Lambda counts the sweeps apart.
SWEEP_ALIAS = "sweep"


class Control(Construct):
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
        self._names = names
        self.alert_topic_arn = plan.shape.settings.alert_topic or self._alerts().topic_arn
        self.dead_letters = self._dead_letters()
        self.schedule_group = scheduler.CfnScheduleGroup(
            self, "Schedules", name=names.schedule_group
        )
        self.wake_role = self._wake_role()
        environment = {
            "TIDEGATE_STACK": Stack.of(self).stack_name,
            "TIDEGATE_MACHINE_ARN": names.machine_arn,
            "TIDEGATE_SCHEDULE_GROUP": names.schedule_group,
            "TIDEGATE_SCHEDULER_ARN": names.function_arn(names.scheduler),
            "TIDEGATE_WAKE_ROLE_ARN": self.wake_role.role_arn,
            "TIDEGATE_DEAD_LETTER_ARN": self.dead_letters.queue_arn,
            "TIDEGATE_ALERT_TOPIC_ARN": self.alert_topic_arn,
            "TIDEGATE_WORKER_PREFIX": names.worker_prefix,
            **Prefixes(names.secrets_prefix, plan.shape.settings.secrets_prefix).environment,
        }

        def create(
            handler: str,
            timeout: int,
            statements: list[iam.PolicyStatement],
            name: str | None = None,
            dead_letters: sqs.IQueue | None = None,
        ) -> lambda_.Function:
            return functions.create(
                self,
                handler.title(),
                handler=handler,
                name=name,
                bundle=plan.bundles.control,
                memory=_MEMORY,
                timeout=timeout,
                environment=environment,
                statements=[
                    storage.read_table(),
                    storage.write_table(),
                    storage.list_objects(),
                    storage.read_objects("releases"),
                    *statements,
                ],
                dead_letters=dead_letters,
            )

        start = _allow("states:StartExecution", names.machine_arn)
        stop = _allow("states:StopExecution", names.executions_arn)
        # These actions take no resource. The token is what confines them.
        resume, fail = _allow("states:SendTaskSuccess", "*"), _allow("states:SendTaskFailure", "*")
        ask_timetable = _allow(
            "lambda:InvokeFunction", names.function_arn(names.worker_prefix + DEFAULT_PROFILE)
        )
        self.scheduler = create(
            "scheduler",
            300,
            [
                *(start, stop, resume, fail, ask_timetable, *self._arrange_wake_ups()),
                _allow("states:DescribeExecution", names.executions_arn),
                _allow("events:PutEvents", names.default_bus_arn),
                _allow("sns:Publish", self.alert_topic_arn),
                storage.read_objects("outbox", "tokens"),
                storage.delete_objects("logs", "xcoms", "outcomes", "state"),
            ],
            name=names.scheduler,
            dead_letters=self.dead_letters,
        )
        self.runner = create(
            "runner",
            120,
            [
                *(start, stop, resume, fail, ask_timetable),
                storage.read_objects("outcomes", "tokens"),
                storage.write_objects("outbox", "tokens"),
            ],
        )
        self.watcher = create("watcher", WATCHER_SECONDS, [], dead_letters=self.dead_letters)
        # These take no resource, and give names without values.
        list_names = (
            _allow("ssm:DescribeParameters", "*"),
            _allow("secretsmanager:ListSecrets", "*"),
        )
        # API Gateway gives up after 29 seconds.
        self.api = create(
            "api",
            29,
            [
                ask_timetable,
                storage.read_objects("logs", "xcoms", "state"),
                storage.write_objects("state"),
                storage.delete_objects("state"),
                *list_names,
            ],
        )
        self.registrar = create(
            "registrar",
            limits.LAMBDA_SECONDS,
            [
                *(start, ask_timetable, storage.write_objects("releases")),
                # To size the limit on workers. This action takes no resource.
                _allow("lambda:GetAccountSettings", "*"),
            ],
        )
        self._machine([names.worker_prefix + name for name in plan.shape.settings.functions])

    def _alerts(self) -> sns.Topic:
        topic = sns.Topic(self, "Alerts")
        topic.add_to_resource_policy(tls_only("sns:Publish", topic.topic_arn))
        # Any policy replaces the default one, which is what lets alarms publish.
        topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            )
        )
        return topic

    def _dead_letters(self) -> sqs.Queue:
        queue = sqs.Queue(
            self,
            "DeadLetters",
            retention_period=Duration.days(14),
            encryption=sqs.QueueEncryption.SQS_MANAGED,
        )
        queue.add_to_resource_policy(tls_only("sqs:*", queue.queue_arn))
        queue.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("events.amazonaws.com")],
                actions=["sqs:SendMessage"],
                resources=[queue.queue_arn],
                conditions={"ArnLike": {"aws:SourceArn": self._names.rule_arn_on_any_bus("*")}},
            )
        )
        return queue

    def _wake_role(self) -> iam.Role:
        role = iam.Role(
            self,
            "WakeRole",
            assumed_by=iam.ServicePrincipal(
                "scheduler.amazonaws.com",
                conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            ),
        )
        scheduler_arn = self._names.function_arn(self._names.scheduler)
        sweep_arn = f"{scheduler_arn}:{SWEEP_ALIAS}"
        role.add_to_policy(_allow("lambda:InvokeFunction", scheduler_arn, sweep_arn))
        role.add_to_policy(_allow("sqs:SendMessage", self.dead_letters.queue_arn))
        return role

    def _arrange_wake_ups(self) -> list[iam.PolicyStatement]:
        return [
            _allow("scheduler:CreateSchedule", self._names.schedules_arn),
            iam.PolicyStatement(
                actions=["iam:PassRole"],
                resources=[self.wake_role.role_arn],
                conditions={"StringEquals": {"iam:PassedToService": "scheduler.amazonaws.com"}},
            ),
        ]

    def _machine(self, workers: list[str]) -> None:
        role = iam.Role(
            self, "MachineRole", assumed_by=iam.ServicePrincipal("states.amazonaws.com")
        )
        invoked = [self.runner.function_arn, *map(self._names.function_arn, workers)]
        role.add_to_policy(_allow("lambda:InvokeFunction", *invoked))
        machine = sfn.CfnStateMachine(
            self,
            "Machine",
            state_machine_name=self._names.machine,
            state_machine_type="STANDARD",
            role_arn=role.role_arn,
            definition_string=Stack.of(self).to_json_string(
                definition(self.runner.function_arn, Aws.PARTITION)
            ),
        )
        machine.node.add_dependency(role)


def _allow(action: str, *resources: str) -> iam.PolicyStatement:
    return iam.PolicyStatement(actions=[action], resources=list(resources))

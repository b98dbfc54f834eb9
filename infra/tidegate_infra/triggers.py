"""What calls the scheduler and the watcher. Whatever cannot be delivered is a dead letter."""

import json
from collections import Counter
from dataclasses import asdict
from typing import Any

from aws_cdk import Duration, Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_lambda_event_sources as sources
from aws_cdk import aws_scheduler as scheduler
from constructs import Construct

from tidegate.aws.bus import KEPT_RULES_VARIABLE, KeptRules, input_template
from tidegate.aws.wake_ups import SWEEP
from tidegate.model.watchers import EventPattern
from tidegate_infra.cache import fingerprint
from tidegate_infra.control import SWEEP_ALIAS, Control
from tidegate_infra.names import Names
from tidegate_infra.shape import Shape
from tidegate_infra.sources import queue_name, rule_text, upload_pattern
from tidegate_infra.storage import Storage

_NEW_JOBS = {
    "eventName": ["INSERT", "MODIFY"],
    "dynamodb": {"NewImage": {"kind": {"S": ["job"]}, "streamed": {"S": ["yes"]}}},
}


class Triggers(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        shape: Shape,
        names: Names,
        storage: Storage,
        control: Control,
    ) -> None:
        super().__init__(scope, id)
        self._names, self._storage, self._control = names, storage, control
        self._stream()
        self._sweep()
        self._broken_executions()
        # One permission for all of them: one for each rule would fill the function's 20 KB policy.
        uploads = self._permit("UploadsPermission", control.watcher, names.rule_arn("s3-*"))
        for bucket, prefixes in shape.watched.items():
            self._uploads(bucket, prefixes, uploads)
        # Also with no pattern, since the rule of the last one may be kept.
        rules = names.rule_arn_on_any_bus("event-*")
        matches = self._permit("EventsPermission", control.watcher, rules)
        for pattern in shape.patterns:
            self._events(pattern, matches)
        self._kept_rules()
        if shape.queues:
            self._messages(shape.queues)

    def _stream(self) -> None:
        self._control.scheduler.add_event_source(
            sources.DynamoEventSource(
                self._storage.table,
                starting_position=lambda_.StartingPosition.TRIM_HORIZON,
                filters=[lambda_.FilterCriteria.filter(_NEW_JOBS)],
                batch_size=25,
                parallelization_factor=4,
                # A failing job holds up its shard, so give up early. It is still in the table,
                # where the sweep finds it.
                bisect_batch_on_error=True,
                retry_attempts=5,
                max_record_age=Duration.minutes(15),
                on_failure=sources.SqsDlq(self._control.dead_letters),
            )
        )

    def _sweep(self) -> None:
        control = self._control
        alias = lambda_.CfnAlias(
            self,
            "SweepAlias",
            name=SWEEP_ALIAS,
            function_name=control.scheduler.function_name,
            function_version="$LATEST",
        )
        sweep = scheduler.CfnSchedule(
            self,
            "Sweep",
            name=SWEEP,
            group_name=control.schedule_group.ref,
            schedule_expression="rate(5 minutes)",
            flexible_time_window=scheduler.CfnSchedule.FlexibleTimeWindowProperty(mode="OFF"),
            target=scheduler.CfnSchedule.TargetProperty(
                arn=alias.ref,
                role_arn=control.wake_role.role_arn,
                input=json.dumps({"sweep": True}),
                # The next sweep does the same work.
                retry_policy=scheduler.CfnSchedule.RetryPolicyProperty(
                    maximum_event_age_in_seconds=300, maximum_retry_attempts=3
                ),
                dead_letter_config=scheduler.CfnSchedule.DeadLetterConfigProperty(
                    arn=control.dead_letters.queue_arn
                ),
            ),
        )
        sweep.node.add_dependency(control.wake_role)

    def _broken_executions(self) -> None:
        pattern = {
            "source": ["aws.states"],
            "detail-type": ["Step Functions Execution Status Change"],
            "detail": {
                "stateMachineArn": [self._names.machine_arn],
                "status": ["FAILED", "TIMED_OUT", "ABORTED"],
            },
        }
        rule = self._names.rule_arn("executions")
        permission = self._permit("ExecutionsPermission", self._control.scheduler, rule)
        self._rule("Executions", "executions", pattern, permission)

    def _uploads(
        self, bucket: str, prefixes: tuple[str, ...], permission: lambda_.CfnPermission
    ) -> None:
        pattern = upload_pattern(self._storage.real_name(bucket), prefixes)
        self._rule(f"Uploads-{bucket}", f"s3-{fingerprint(bucket)[:16]}", pattern, permission)

    def _events(self, pattern: EventPattern, permission: lambda_.CfnPermission) -> None:
        self._rule(
            f"Events-{pattern.id}",
            f"event-{pattern.id}",
            rule_text(pattern),
            permission,
            bus=None if pattern.bus == "default" else pattern.bus,
            template=input_template(pattern.id),
        )

    def _kept_rules(self) -> None:
        """A run in flight may wait for a pattern whose rule a deploy removes."""
        control, suffix = self._control, "event-kept-"
        kept = KeptRules(
            prefix=self._names.rule(suffix),
            watcher_arn=control.watcher.function_arn,
            dead_letter_arn=control.dead_letters.queue_arn,
        )
        remove = ["events:RemoveTargets", "events:DeleteRule"]
        make = ["events:PutRule", "events:PutTargets"]
        rules = [self._names.rule_arn_on_any_bus(f"{suffix}*")]
        for function, actions in ((control.registrar, make + remove), (control.scheduler, remove)):
            function.add_environment(
                KEPT_RULES_VARIABLE, Stack.of(self).to_json_string(asdict(kept))
            )
            function.add_to_role_policy(iam.PolicyStatement(actions=actions, resources=rules))

    def _messages(self, queues: tuple[str, ...]) -> None:
        watcher = self._control.watcher
        watcher.add_to_role_policy(
            iam.PolicyStatement(
                actions=["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"],
                resources=[self._names.queue_arn(queue) for queue in queues],
            )
        )
        alias = lambda_.CfnAlias(
            self,
            "MessagesAlias",
            name="messages",
            function_name=watcher.function_name,
            function_version="$LATEST",
        )
        namesakes = Counter(map(queue_name, queues))
        for queue in queues:
            # CloudFormation makes a mapping before it deletes the old one, and Lambda refuses two
            # from one queue to one target. So the id comes from the queue's name, however that is
            # written. A mapping whose id comes from an ARN, as namesakes' do and the first
            # release's did, has another target, so that either kind can give way to the other.
            by_name = namesakes[queue_name(queue)] == 1
            lambda_.CfnEventSourceMapping(
                self,
                f"Messages-{fingerprint(queue_name(queue) if by_name else queue)[:16]}",
                function_name=alias.ref if by_name else watcher.function_name,
                event_source_arn=self._names.queue_arn(queue),
                batch_size=10,
            )

    def _permit(self, id: str, function: lambda_.Function, rules: str) -> lambda_.CfnPermission:
        return lambda_.CfnPermission(
            self,
            id,
            action="lambda:InvokeFunction",
            function_name=function.function_arn,
            principal="events.amazonaws.com",
            source_arn=rules,
        )

    def _rule(
        self,
        id: str,
        suffix: str,
        pattern: dict[str, Any] | str,
        permission: lambda_.CfnPermission,
        bus: str | None = None,
        template: str | None = None,
    ) -> None:
        transformer = (
            events.CfnRule.InputTransformerProperty(input_template=template) if template else None
        )
        rule = events.CfnRule(
            self,
            id,
            name=self._names.rule(suffix),
            state="ENABLED",
            event_bus_name=bus,
            targets=[
                events.CfnRule.TargetProperty(
                    id="function",
                    arn=permission.function_name,
                    input_transformer=transformer,
                    dead_letter_config=events.CfnRule.DeadLetterConfigProperty(
                        arn=self._control.dead_letters.queue_arn
                    ),
                )
            ],
        )
        # Set on the resource itself: CloudFormation takes a pattern as text too, and CDK does not.
        rule.add_property_override("EventPattern", pattern)
        # EventBridge does not retry a target that it may not call.
        rule.node.add_dependency(permission, self._control.dead_letters)

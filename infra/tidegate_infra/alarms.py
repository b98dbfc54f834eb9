"""Alarms on AWS's own metrics. They are most of the idle cost: each metric is paid for monthly."""

from aws_cdk import Duration
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_sns as sns
from constructs import Construct

from tidegate_infra.control import SWEEP_ALIAS, Control

_PERIOD = Duration.minutes(5)
_LAG_MILLISECONDS = 60_000


class Alarms(Construct):
    def __init__(self, scope: Construct, id: str, control: Control) -> None:
        super().__init__(scope, id)
        self._topic = sns.Topic.from_topic_arn(self, "Topic", control.alert_topic_arn)
        self._reaching(
            "DeadLetters",
            "Something could not be delivered to the scheduler or the watcher. "
            "It is in the queue of the output DeadLetterQueueUrl, for 14 days.",
            control.dead_letters.metric_approximate_number_of_messages_visible(period=_PERIOD),
            periods=1,
        )
        self._reaching(
            "StreamLag",
            "The scheduler is over a minute behind the table's stream, so runs start late.",
            control.scheduler.metric("IteratorAge", statistic="Maximum", period=_PERIOD),
            threshold=_LAG_MILLISECONDS,
        )
        # The scheduler needs none: whatever it keeps failing at becomes a dead letter.
        self._reaching(
            "RunnerErrors",
            "The runner function keeps failing, so runs do not advance. Its log has the cause.",
            control.runner.metric_errors(period=_PERIOD),
        )
        self._reaching(
            "WatcherErrors",
            "The watcher function keeps failing, so events are late. Its log has the cause.",
            control.watcher.metric_errors(period=_PERIOD),
        )
        self._sweep(control.scheduler.function_name)

    def _reaching(
        self, id: str, meaning: str, metric: cloudwatch.Metric, threshold: int = 1, periods: int = 2
    ) -> None:
        metric.create_alarm(
            self,
            id,
            alarm_description=meaning,
            threshold=threshold,
            evaluation_periods=periods,
            treat_missing_data=cloudwatch.TreatMissingData.NOT_BREACHING,
        ).add_alarm_action(actions.SnsAction(self._topic))

    def _sweep(self, function: str) -> None:
        """Two alarms, since ministack refuses one that subtracts the errors from the calls."""
        dimensions = {"FunctionName": function, "Resource": f"{function}:{SWEEP_ALIAS}"}
        calls, errors = (
            cloudwatch.Metric(
                namespace="AWS/Lambda",
                metric_name=name,
                dimensions_map=dimensions,
                statistic="Sum",
                period=_PERIOD,
            )
            for name in ("Invocations", "Errors")
        )
        self._reaching(
            "SweepErrors", "The sweep keeps failing. The scheduler's log has the cause.", errors
        )
        calls.create_alarm(
            self,
            "SweepStopped",
            alarm_description="No sweep has run for 20 minutes, so work that a crash left "
            "behind is not picked up. See the schedule `sweep` and the scheduler's throttles.",
            comparison_operator=cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
            threshold=1,
            evaluation_periods=4,
            # A function that is not called reports nothing, rather than zero.
            treat_missing_data=cloudwatch.TreatMissingData.BREACHING,
        ).add_alarm_action(actions.SnsAction(self._topic))

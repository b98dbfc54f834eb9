"""Alerts, on an SNS topic."""

from tidegate.aws.clients import client

_SUBJECT_CHARS = 99


class SnsAlerts:
    def __init__(self, topic_arn: str) -> None:
        self._topic_arn = topic_arn

    def send(self, subject: str, message: str) -> None:
        # SNS refuses a subject that is long or has a line break.
        one_line = " ".join(subject.split())[:_SUBJECT_CHARS]
        client("sns").publish(TopicArn=self._topic_arn, Subject=one_line, Message=message)

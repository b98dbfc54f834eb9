"""Alerts, on an SNS topic."""

from tidegate.aws.clients import client
from tidegate.limits import KIB
from tidegate.model.links import page_link

_SUBJECT_CHARS = 99
_MESSAGE_BYTES = 256 * KIB


class SnsAlerts:
    def __init__(self, topic_arn: str, console: str) -> None:
        self._topic_arn = topic_arn
        self._console = console

    def send(self, subject: str, message: str, page: str | None = None) -> None:
        if page:
            message = f"{message}\n\nIn the console: {page_link(self._console, page)}"
        # SNS refuses a long subject, a control character in one, and an empty or large message.
        printable = "".join(filter(str.isprintable, " ".join(subject.split())))
        client("sns").publish(
            TopicArn=self._topic_arn,
            Subject=printable[:_SUBJECT_CHARS],
            Message=(message or subject).encode()[:_MESSAGE_BYTES].decode(errors="ignore"),
        )

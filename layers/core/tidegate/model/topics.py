"""What a waiting task can be woken by. Being woken proves nothing: the task looks again."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from tidegate.model import codec
from tidegate.model.record import Key, Record, sortable


@dataclass(frozen=True)
class Topic:
    name: str


def run_topic(dag_id: str, run_id: str) -> Topic:
    """A task of that run has ended, or the run itself."""
    return Topic(f"run#{dag_id}#{run_id}")


def date_topic(dag_id: str, logical_date: datetime) -> Topic:
    """The same, for whichever run has or will have that date."""
    return Topic(f"date#{dag_id}#{sortable(logical_date)}")


@dataclass(frozen=True, kw_only=True)
class Subscription(Record):
    KIND = "subscription"

    topic: Topic
    dag_id: str
    run_id: str
    strand: int

    @staticmethod
    def to(topic_name: str) -> Key[Subscription]:
        return Key(Subscription, f"topic#{codec.digest(topic_name.encode())}", "strand#")

    @property
    def key(self) -> Key[Subscription]:
        subscriber = codec.digest(
            f"{self.dag_id}#{self.run_id}#{self.strand}#{self.topic}".encode()
        )
        return Key(Subscription, self.to(self.topic.name).partition, f"strand#{subscriber}")

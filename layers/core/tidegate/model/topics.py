"""What a waiting task can be woken by. Being woken proves nothing: the task looks again."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from tidegate import limits
from tidegate.model import codec
from tidegate.model.record import Key, Record, sortable


@dataclass(frozen=True)
class Topic:
    name: str
    # In a topic for all of a bucket's objects: the keys that matter, as a glob.
    glob: str | None = None

    @property
    def pattern_id(self) -> str | None:
        """Of a topic for EventBridge events."""
        prefix = signal_topic(Signal.of_pattern("")).name
        return self.name.removeprefix(prefix) if self.name.startswith(prefix) else None

    @property
    def needs_a_rule(self) -> bool:
        return self.name.startswith("s3#") or self.pattern_id is not None


def object_topic(bucket: str, key: str) -> Topic:
    """That object has been written. `bucket` is its real name."""
    return Topic(f"s3#{bucket}#{key}")


def bucket_topic(bucket: str, glob: str | None = None) -> Topic:
    return Topic(f"s3#{bucket}", glob)


def asset_topic(asset_id: int) -> Topic:
    """The asset's `LatestEvent` has changed."""
    return Topic(f"asset#{asset_id}")


def signal_topic(name: str) -> Topic:
    return Topic(f"signal#{name}")


def run_topic(dag_id: str, run_id: str) -> Topic:
    """A task of that run has ended, or the run itself."""
    return Topic(f"run#{dag_id}#{run_id}")


def date_topic(dag_id: str, logical_date: datetime) -> Topic:
    """The same, for whichever run has or will have that date."""
    return Topic(f"date#{dag_id}#{sortable(logical_date)}")


@dataclass(frozen=True, kw_only=True)
class Signal(Record):
    """A call to the API, or an EventBridge event under the name that `of_pattern` gives."""

    KIND = "signal"

    name: str
    id: int
    sent_at: datetime
    payload: dict[str, Any]
    sent_by: str | None = None

    @staticmethod
    def of_pattern(pattern_id: str) -> str:
        return f"@events#{pattern_id}"

    @staticmethod
    def named(name: str) -> Key[Signal]:
        return Key(Signal, f"signal#{codec.digest(name.encode())}", "signal#")

    @staticmethod
    def sort_key(moment: datetime) -> str:
        """To query for the signals sent after `moment`."""
        return f"signal#{sortable(moment)}"

    @property
    def key(self) -> Key[Signal]:
        return Key(
            Signal, self.named(self.name).partition, f"{self.sort_key(self.sent_at)}#{self.id}"
        )

    @property
    def expires_at(self) -> datetime:
        return self.sent_at + timedelta(days=limits.SIGNAL_DAYS)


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

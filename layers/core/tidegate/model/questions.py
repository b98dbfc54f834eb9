"""The question that a try has put to a person. Airflow calls it a human-in-the-loop detail."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from tidegate.model.prompts import Answer, Prompt
from tidegate.model.record import Index, Key, Listing, Record, shard, sortable
from tidegate.model.runs import run_partition
from tidegate.model.strands import Instance
from tidegate.model.topics import Topic

ALL_QUESTIONS = "questions"
UNANSWERED = "questions#unanswered"
# Anything longer means never, and may end past the last date that there is.
_LONGEST_TIMEOUT = timedelta(days=100 * 365)


@dataclass(frozen=True, kw_only=True)
class Question(Record):
    """A try has one at a time. Either a person or the runner settles it, whichever writes first."""

    KIND = "question"

    dag_id: str
    run_id: str
    instance: Instance
    try_number: int
    prompt: Prompt
    asked_at: datetime
    answer: Answer | None = None
    # Its time ran out, and it had no defaults.
    expired: bool = False

    @staticmethod
    def of_run(dag_id: str, run_id: str) -> Key[Question]:
        return Key(Question, run_partition(dag_id, run_id), "question#")

    @staticmethod
    def at(dag_id: str, run_id: str, instance: Instance, try_number: int) -> Key[Question]:
        sort = f"question#{instance.task_id}#{instance.map_index + 1:05}#{try_number}"
        return Key(Question, run_partition(dag_id, run_id), sort)

    @staticmethod
    def listing_of(dag_id: str) -> str:
        return f"questions#dag#{dag_id}"

    @property
    def key(self) -> Key[Question]:
        return self.at(self.dag_id, self.run_id, self.instance, self.try_number)

    @property
    def listings(self) -> dict[Index, Listing]:
        order = f"{sortable(self.asked_at)}#{self.key.partition}#{self.key.sort}"
        listings = {
            Index.BY_OWNER: Listing(self.listing_of(self.dag_id), order),
            Index.BY_KIND: Listing(shard(ALL_QUESTIONS, order), order),
        }
        if not self.answer:
            listings[Index.BY_STATE] = Listing(shard(UNANSWERED, order), order)
        return listings

    @property
    def due_at(self) -> datetime | None:
        if (timeout := self.prompt.timeout) is None or timeout > _LONGEST_TIMEOUT:
            return None
        return self.asked_at + max(timeout, timedelta())

    @property
    def topic(self) -> Topic:
        """It has been answered."""
        return Topic(f"{self.key.partition}#{self.key.sort}")

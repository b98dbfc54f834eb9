"""Triggers whose news AWS brings to the stack, and the one behind `watch=True`."""

from __future__ import annotations

import re
from dataclasses import KW_ONLY, dataclass

from tidegate.errors import Invalid


class PushedTrigger:
    """A watcher runs none of its code: the deploy subscribes to what it describes."""

    def watched_objects(self) -> list[S3ObjectTrigger]:
        return []


@dataclass(frozen=True)
class S3ObjectTrigger(PushedTrigger):
    """Fires for each object written at `key` or under it. The key may be a glob, or empty.

    `partition_pattern` is a regular expression with one group. What that group finds in an
    object's key is the partition key of the object's event.
    """

    bucket: str
    key: str = ""
    _: KW_ONLY
    partition_pattern: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.bucket, str) or not re.fullmatch(r"[A-Za-z0-9._-]+", self.bucket):
            raise Invalid(f"{self.bucket!r} is not a bucket's name. Give it without s3:// or key.")
        if not isinstance(self.key, str):
            raise Invalid(f"key takes one key, folder or glob as text, not {self.key!r}.")
        if self.partition_pattern is not None:
            _check_pattern(self.partition_pattern)

    def watched_objects(self) -> list[S3ObjectTrigger]:
        return [self]


def _check_pattern(pattern: object) -> None:
    try:
        groups = re.compile(pattern).groups if isinstance(pattern, str) else 0
    except re.error as error:
        raise Invalid(f"partition_pattern is not a regular expression: {error}.") from None
    if groups != 1:
        raise Invalid(
            "partition_pattern must be text with one group, around the partition key, as in "
            rf"r'day=([\d-]+)/'. Write any other group as (?:...). It is {pattern!r}."
        )

"""Waiting for keys in S3: woken by the upload where the stack hears of it, and else by polling."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Literal

from tidegate import limits
from tidegate.errors import Invalid, NotFound
from tidegate.scheduling.s3_keys import is_watched, literal_prefix
from tidegate.sdk import buckets
from tidegate.sdk.assets.pushed_triggers import PushedTrigger, S3ObjectTrigger
from tidegate.sdk.definitions import refuse
from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.trigger import TriggerEvent
from tidegate.sdk.waits.wait import Wait
from tidegate.triggers.native import NativeTrigger

if TYPE_CHECKING:
    from tidegate.model.manifest import Manifest
    from tidegate.model.topics import Topic

Matching = Literal["exact", "glob", "regex"]


def check_connection(aws_conn_id: str | None) -> None:
    if aws_conn_id not in (None, "aws_default"):
        refuse(
            "aws_conn_id is not supported: a sensor calls AWS with its worker's role. Remove it, "
            "and grant what it needs to its profile in tidegate.toml. Or use the provider's, "
            "with apache-airflow-providers-amazon in requirements.txt.",
            argument="aws_conn_id",
        )


def split_address(bucket: str | None, key: str) -> tuple[str, str]:
    """An `s3://` address, or a key and its bucket."""
    if not isinstance(key, str):
        raise Invalid(f"bucket_key takes a key or a list of keys, not {key!r}.")
    address = re.fullmatch(r"(?is)s3[an]?://([^/]+)/(.+)", key.strip())
    if address and not bucket:
        return address[1], address[2]
    if address or not bucket or not key:
        raise Invalid(
            "Give either bucket_key='s3://bucket/key', or bucket_name and the key within it. "
            f"They are {key!r} and {bucket!r}."
        )
    return bucket.strip(), key


def common_prefix(key: str, matching: Matching) -> str:
    """What every key that matches starts with."""
    if matching != "regex":
        return literal_prefix(key) if matching == "glob" else key
    literal = re.match(r"\^?((?:[\w/=-](?![*?{]))*)", key)
    return literal[1] if literal and "|" not in key else ""


@dataclass(frozen=True)
class WantedKey:
    # As the DAG gave it: a real name, or the short name of a bucket that the stack creates.
    bucket: str
    key: str
    matching: Matching

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}"

    @property
    def real_bucket(self) -> str:
        try:
            return buckets.bucket(self.bucket)
        except NotFound:
            return self.bucket

    @property
    def topic(self) -> Topic:
        from tidegate.model.topics import bucket_topic, object_topic  # These bring pydantic.

        if self.matching == "exact":
            return object_topic(self.real_bucket, self.key)
        pattern = self.key if self.matching == "glob" else f"{common_prefix(self.key, 'regex')}*"
        return bucket_topic(self.real_bucket, pattern)

    def objects(self, s3: Any) -> Iterator[dict[str, Any]]:
        """By listing: HEAD gives 403 for a missing key where a role may list only a prefix."""
        pages = s3.get_paginator("list_objects_v2").paginate(
            Bucket=self.real_bucket,
            Prefix=common_prefix(self.key, self.matching),
            PaginationConfig={"MaxItems": 1, "PageSize": 1} if self.matching == "exact" else {},
        )
        return (each for each in pages.search("Contents[]") if each and self._matches(each["Key"]))

    def _matches(self, key: str) -> bool:
        if self.matching == "regex":
            return re.match(self.key, key) is not None
        return fnmatchcase(key, self.key) if self.matching == "glob" else key == self.key

    def is_announced(self, manifest: Manifest) -> bool:
        short, prefix = buckets.short_name(self.real_bucket), common_prefix(self.key, self.matching)
        watched = [w.key for asset in manifest.assets for w in asset.watchers if w.bucket == short]
        sensed = [each.key for each in manifest.sensed_objects if each.bucket == short]
        if not watched and not buckets.is_created(short):
            return False
        if self.matching == "exact":
            return any(key == prefix or is_watched(key, prefix) for key in (*watched, *sensed))
        return any(
            key in ("", self.key)
            or prefix.startswith(f"{key}/")
            or (key == f"{literal_prefix(key)}*" and prefix.startswith(key[:-1]))
            for key in (*watched, *sensed)
        )


def wanted_keys(
    bucket: str | None, keys: str | Sequence[str], wildcard_match: bool, use_regex: bool
) -> list[WantedKey]:
    matching: Matching = "glob" if wildcard_match else "regex" if use_regex else "exact"
    listed = keys if isinstance(keys, Sequence) and not isinstance(keys, str) else [keys]
    return [WantedKey(*split_address(bucket, key), matching) for key in listed]


def wait_for_keys(keys: Sequence[WantedKey]) -> Wait:
    """With more keys than one wait can follow, the rest are followed as the first ones come."""
    followed, manifest = keys[: limits.TOPICS_PER_WAIT], wait_context().manifest()
    what = str(keys[0]) + (f" and {len(keys) - 1} more" if keys[1:] else "")
    if all(key.is_announced(manifest) for key in followed):
        return Wait(what, topics=tuple(dict.fromkeys(key.topic for key in followed)))
    return Wait(f"{what}, by polling, since the stack does not hear of that key", polled=True)


class S3KeyTrigger(NativeTrigger, PushedTrigger):
    def __init__(
        self,
        bucket_name: str | None,
        bucket_key: str | Sequence[str],
        wildcard_match: bool = False,
        aws_conn_id: str | None = "aws_default",
        poke_interval: float = 5.0,
        use_regex: bool = False,
        region_name: str | None = None,
        verify: bool | str | None = None,
    ) -> None:
        check_connection(aws_conn_id)
        self.bucket_name = bucket_name
        self.bucket_key = bucket_key
        self.wildcard_match = wildcard_match
        self.use_regex = use_regex
        self.region_name = region_name
        self.verify = verify

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return self._serialized(
            "bucket_name", "bucket_key", "wildcard_match", "use_regex", "region_name", "verify"
        )

    def watched_objects(self) -> list[S3ObjectTrigger]:
        if self.use_regex and not self.wildcard_match:
            raise Invalid(
                "A watcher does not support use_regex. Use a glob, with wildcard_match=True."
            )
        return [
            S3ObjectTrigger(each.bucket, each.key if self.wildcard_match else glob.escape(each.key))
            for each in wanted_keys(self.bucket_name, self.bucket_key, False, False)
        ]

    def look(self) -> TriggerEvent | Wait:
        s3 = wait_context().aws("s3", region_name=self.region_name, verify=self.verify)
        keys = wanted_keys(self.bucket_name, self.bucket_key, self.wildcard_match, self.use_regex)
        missing = [key for key in keys if not next(key.objects(s3), None)]
        return wait_for_keys(missing) if missing else TriggerEvent({"status": "success"})

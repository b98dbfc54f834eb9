"""Comparing an asset's watched S3 locations with its events, both ways."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tidegate import limits
from tidegate.errors import Refused
from tidegate.scheduling.s3_keys import is_watched, literal_prefix
from tidegate_cli.client.api import Api, Body, route

# A bucket's real name, and a key, folder or glob.
Location = tuple[str, str]


@dataclass
class Differences:
    objects: int = 0
    # Objects with no event.
    missing: list[Body] = field(default_factory=list)
    # Keys whose newest event is for an object that is not there, or has other bytes now.
    gone: list[Body] = field(default_factory=list)
    changed: list[Body] = field(default_factory=list)


def reconcile(
    api: Api, s3: Any, real_bucket: Callable[[str], str], asset: Body, *, emit: bool
) -> Differences:
    watched = sorted(
        {
            (real_bucket(one["bucket"]), one["key"])
            for one in asset["watchers"]
            if one["kind"] == "s3"
        }
    )
    if not watched:
        raise Refused(f"The asset {asset['name']} watches nothing in S3.")
    # Before the listing, so that an upload in between does not look like an object that has gone.
    events = api.entries("/assets/events", "asset_events", asset_id=asset["id"])
    recorded = _newest_by_object(events, watched)
    found, objects = Differences(), _listing(s3, watched)
    while some := list(islice(objects, limits.OBJECTS_PER_RECONCILE)):
        reply = api.post(route("assets", asset["id"], "reconcile"), {"objects": some, "emit": emit})
        found.objects += len(some)
        found.missing += reply["missing"]
        for one in some:
            event = recorded.pop((one["bucket"], one["key"]), None)
            if event and event["etag"] != one["etag"]:
                found.changed.append(event)
    found.gone = list(recorded.values())
    return found


def _newest_by_object(events: Iterable[Body], watched: list[Location]) -> dict[Location, Body]:
    """`events` come oldest first. A key whose last event was retracted has been dealt with."""
    newest: dict[Location, Body] = {}
    for event in events:
        if not event["object_version"]:
            continue
        payload = event["extra"]["payload"]
        bucket, key, etag = payload["bucket"], payload["key"], (payload["etag"] or "").strip('"')
        if event["status"] == "retracted":
            newest.pop((bucket, key), None)
        elif _is_among(watched, bucket, key):
            newest[bucket, key] = {
                "bucket": bucket,
                "key": key,
                "etag": etag,
                "event_id": event["id"],
            }
    return newest


def _listing(s3: Any, watched: list[Location]) -> Iterator[Body]:
    for number, (bucket, pattern) in enumerate(watched):
        paginator = s3.get_paginator("list_objects_v2")
        for page in paginator.paginate(Bucket=bucket, Prefix=literal_prefix(pattern)):
            for one in page.get("Contents", ()):
                key = one["Key"]
                if is_watched(pattern, key) and not _is_among(watched[:number], bucket, key):
                    yield {
                        "bucket": bucket,
                        "key": key,
                        "size": one["Size"],
                        "etag": one["ETag"].strip('"'),
                        "last_modified": one["LastModified"].isoformat(),
                    }


def _is_among(watched: list[Location], bucket: str, key: str) -> bool:
    return any(bucket == own and is_watched(pattern, key) for own, pattern in watched)

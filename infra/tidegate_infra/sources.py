"""The EventBridge patterns and SQS queues that the stack listens to, held to AWS's quotas."""

import json
import re
from collections import Counter
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.manifest import Manifest
from tidegate.model.watchers import EventPattern

# The rule that reports broken executions.
_OWN_RULES = 1
# Lambda refuses a queue whose visibility time-out, by default 30 seconds, is below the function's.
WATCHER_SECONDS = 30


def event_patterns(manifest: Manifest, bucket_rules: int) -> tuple[EventPattern, ...]:
    """Each distinct pattern of a watcher or a sensor. Each takes one rule."""
    watched = (watcher.pattern for asset in manifest.assets for watcher in asset.event_watchers)
    patterns = sorted({*watched, *manifest.sensed_events}, key=lambda each: each.id)
    if len(patterns) + bucket_rules + _OWN_RULES > limits.EVENT_RULES:
        raise Invalid(
            f"The DAGs name {len(patterns):,} EventBridge patterns and {bucket_rules:,} watched "
            f"buckets. Each takes a rule, and a stack has at most {limits.EVENT_RULES} rules. "
            "Let several assets share one wider pattern."
        )
    for each in patterns:
        if len(rule_text(each)) > limits.EVENT_PATTERN_CHARS:
            raise Invalid(
                f"The EventBridge pattern {each.pattern[:60]}… is longer than the "
                f"{limits.EVENT_PATTERN_CHARS:,} characters that a rule holds."
            )
    with_wildcards = Counter(p.bus for p in patterns if _has_wildcard(json.loads(p.pattern)))
    for bus, count in with_wildcards.items():
        if count > limits.WILDCARD_RULES_PER_BUS:
            raise Invalid(
                f"{count} patterns on the bus {bus!r} use `wildcard`, and EventBridge allows "
                f"{limits.WILDCARD_RULES_PER_BUS} such rules on a bus. Use `prefix` or `suffix`."
            )
    return tuple(patterns)


def rule_text(pattern: EventPattern) -> str:
    """The pattern as JSON that nothing on its way to EventBridge alters.

    As an object it would lose its nulls, and a field named `Ref` would be evaluated. As text it
    must be ASCII, with no `${` or `{{`, which the CDK and CloudFormation fill in.
    """
    text = json.dumps(json.loads(pattern.pattern), separators=(",", ":"))
    return re.sub(r"(?<=[${])\{", r"\\u007b", text)


def upload_pattern(bucket: str, prefixes: tuple[str, ...]) -> dict[str, Any]:
    detail: dict[str, Any] = {"bucket": {"name": [bucket]}}
    if prefixes != ("",):
        detail["object"] = {"key": [{"prefix": prefix} for prefix in prefixes]}
    return {"source": ["aws.s3"], "detail-type": ["Object Created"], "detail": detail}


def _has_wildcard(value: object) -> bool:
    if isinstance(value, list):
        return any(
            (isinstance(item, dict) and "wildcard" in item) or _has_wildcard(item) for item in value
        )
    if isinstance(value, dict):
        # An operator stands in a list, and so does not count as a field that has the same name.
        return any(
            _has_wildcard([item] if key == "anything-but" else item) for key, item in value.items()
        )
    return False


def watched_queues(manifest: Manifest) -> tuple[str, ...]:
    """Each distinct queue, by ARN or by name, as the DAGs give it."""
    queues = {watcher.queue for asset in manifest.assets for watcher in asset.queue_watchers}
    if len(queues) > limits.WATCHED_QUEUES:
        raise Invalid(
            f"The DAGs watch {len(queues):,} SQS queues, and a stack can watch "
            f"{limits.WATCHED_QUEUES}. Send the messages of several sources to one queue."
        )
    for queue in sorted(queues):
        if queue != (name := queue_name(queue)) and name in queues:
            raise Invalid(
                f"The queue {name!r} is watched both by name and as {queue}. "
                "Write it the same way everywhere."
            )
    return tuple(sorted(queues))


def queue_name(queue: str) -> str:
    return queue.rpartition(":")[2]

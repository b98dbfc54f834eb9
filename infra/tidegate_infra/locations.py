"""The places in S3 that DAGs name, reduced to what fits in a rule or a policy.

A place is a bucket and a key pattern: an exact key, or a prefix that ends in `*`.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.manifest import AssetRef, S3Watcher

Place = tuple[str, str]
Patterns = dict[str, tuple[str, ...]]

_BUCKET_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")
# Where a glob or a template starts. IAM and CloudFormation would give these a meaning too.
_NOT_LITERAL = re.compile(r"[*?\[{$]")
# A policy holds nothing past U+00FF.
NOT_IN_POLICIES = re.compile(r"[^\x20-\xff]")
# The characters that read the same whether or not a notification URL-encodes the key.
_NEVER_ENCODED = re.compile(r"[A-Za-z0-9/_.-]*")

# What a rule's pattern holds besides its prefixes, and what surrounds each of those.
_RULE_FRAME_CHARS = 250
_PREFIX_FRAME_CHARS = len('{"prefix": ""}, ')
_ARN_FRAME_CHARS = len('"arn:aws-us-gov:s3:::/",')
_LONGEST_BUCKET_NAME = 63


def rule_prefixes(watchers: Iterable[S3Watcher], created: Collection[str]) -> Patterns:
    """For each watched bucket, key prefixes that cover its watchers and fit in one rule.

    Shortening a prefix only costs invocations: the watcher function matches every key again.
    """
    keys: dict[str, set[str]] = {}
    for watcher in watchers:
        if watcher.bucket not in created and not _BUCKET_NAME.fullmatch(watcher.bucket):
            raise Invalid(
                f"{watcher.bucket!r} is watched, but it is neither a valid S3 bucket name nor "
                "one of the `buckets` in tidegate.toml."
            )
        literal = _NEVER_ENCODED.match(watcher.key)
        keys.setdefault(watcher.bucket, set()).add(literal[0].strip("/") if literal else "")
    return {bucket: _shortened(keys[bucket]) for bucket in sorted(keys)}


def _shortened(prefixes: Collection[str]) -> tuple[str, ...]:
    room = limits.EVENT_PATTERN_CHARS - _RULE_FRAME_CHARS
    for length in range(max(map(len, prefixes)), 0, -1):
        patterns = _without_covered(f"{prefix[:length]}*" for prefix in prefixes)
        if sum(len(pattern) + _PREFIX_FRAME_CHARS for pattern in patterns) <= room:
            return tuple(pattern.removesuffix("*") for pattern in patterns)
    return ("",)


def places_of(bucket: str, key: str) -> Iterator[Place]:
    """This key and everything under it. For a glob, everything with its literal start."""
    if not _BUCKET_NAME.fullmatch(bucket):
        return  # No such bucket can exist, and a wildcard in its name would grant many that do.
    if wildcard := _NOT_LITERAL.search(key):
        yield bucket, f"{key[: wildcard.start()]}*"
    elif not key or key.endswith("/"):
        yield bucket, f"{key}*"
    else:
        yield bucket, key
        yield bucket, f"{key}/*"


def asset_places(assets: Iterable[AssetRef]) -> Iterator[Place]:
    for asset in assets:
        scheme, _, path = asset.uri.partition("://")
        if scheme.lower() == "s3":
            bucket, _, key = path.partition("/")
            yield from places_of(bucket, key)


def policy_patterns(
    places: Iterable[Place], created: Collection[str], room: int
) -> tuple[Patterns, list[str]]:
    """Patterns whose ARNs fit in `room` characters, and the buckets that were widened to fit.

    Buckets that the stack creates are granted whole. The bucket that takes the most room gives
    up its deepest level of folders, again and again, until the rest fits.
    """
    found: dict[str, set[str]] = {bucket: {"*"} for bucket in created}
    for bucket, pattern in places:
        found.setdefault(bucket, set()).add(NOT_IN_POLICIES.sub(_any_one, pattern))
    patterns = {bucket: _without_covered(found[bucket]) for bucket in sorted(found)}

    def cost(bucket: str) -> int:
        arn = _ARN_FRAME_CHARS + (_LONGEST_BUCKET_NAME if bucket in created else len(bucket))
        # The bucket's own ARN is there too, for listing it.
        return arn + sum(arn + len(json.dumps(pattern)) for pattern in patterns[bucket])

    widened = set()
    while sum(map(cost, patterns)) > room:
        narrow = [bucket for bucket in patterns if patterns[bucket] != ("*",)]
        if not narrow:
            raise Invalid(
                f"The project uses {len(patterns)} S3 buckets, more than an IAM policy of "
                f"{limits.MANAGED_POLICY_CHARS:,} characters can name. Split it into two stacks."
            )
        largest = max(narrow, key=cost)
        patterns[largest] = _one_level_up(patterns[largest])
        widened.add(largest)
    return patterns, sorted(widened)


def _any_one(character: re.Match[str]) -> str:
    # IAM does not say whether it counts a character past U+FFFF as one or as two.
    return "?" if ord(character[0]) <= 0xFFFF else "?*"


def _one_level_up(patterns: Collection[str]) -> tuple[str, ...]:
    def folders(pattern: str) -> list[str]:
        return pattern.removesuffix("/*").split("/")[:-1]

    deepest = max(len(folders(pattern)) for pattern in patterns)
    return _without_covered(
        "/".join([*folders(pattern), "*"]) if len(folders(pattern)) == deepest else pattern
        for pattern in patterns
    )


def _without_covered(patterns: Iterable[str]) -> tuple[str, ...]:
    kept: list[str] = []
    # In this order, whatever a prefix covers comes straight after it.
    for pattern in sorted(set(patterns), key=lambda p: (p.removesuffix("*"), p[-1:] != "*")):
        if not (kept and kept[-1].endswith("*") and pattern.startswith(kept[-1][:-1])):
            kept.append(pattern)
    return tuple(kept)

"""Which member of which windows an event is."""

from collections.abc import Iterator
from datetime import datetime

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.partitions import Route
from tidegate.partitions.base import checked_key, downstream_keys, in_words, within_fan_out
from tidegate.partitions.clock import occurrences, one_occurrence
from tidegate.partitions.temporal import TemporalMapper
from tidegate.partitions.windowed import RollupMapper, follows_clock_changes, moments_of
from tidegate.partitions.windows import TimeWindow

Windows = dict[str, tuple[str, ...]]


def rollup_routes(rollup: RollupMapper, key: str) -> Iterator[Route]:
    mapper = rollup.upstream_mapper
    if isinstance(mapper, TemporalMapper) and _reads_plain_times(rollup, mapper):
        member, windows = _by_time(rollup, mapper, key)
    else:
        member, windows = key, _by_text(rollup, key)
    holding = [partition for partition, window in windows.items() if member in window]
    if windows and not holding:
        partition = next(iter(downstream_keys(rollup, key)))
        raise Invalid(
            f"The key {key!r} is not one that the partition {partition!r} waits for: "
            f"{in_words(windows[partition]) or 'its window is empty'}."
        )
    for partition in within_fan_out(rollup, key, holding):
        window = windows[partition]
        yield Route(key=partition, window=window, member=member, needed=_needed(rollup, window))


def _reads_plain_times(rollup: RollupMapper, mapper: TemporalMapper) -> bool:
    """False if a subclass has its own way of reading or listing keys."""
    return (
        type(mapper).to_downstream is TemporalMapper.to_downstream
        and type(rollup).to_downstream is RollupMapper.to_downstream
        and type(rollup).to_upstream is RollupMapper.to_upstream
    )


def _by_text(rollup: RollupMapper, key: str) -> Windows:
    return {
        partition: tuple(sorted(rollup.to_upstream(partition)))
        for partition in downstream_keys(rollup, key)
    }


def _by_time(rollup: RollupMapper, mapper: TemporalMapper, key: str) -> tuple[str, Windows]:
    written = mapper.parse(key)
    moment = mapper.localize(written)
    by_clock = follows_clock_changes(rollup.window)
    if by_clock and not written.tzinfo and not occurrences(written, mapper.zone):
        raise Invalid(f"The key {key!r} is a time that the clocks skip in {mapper.timezone_name}.")

    def name(member: datetime) -> str:
        wall = member.replace(tzinfo=None)
        last = one_occurrence(wall, mapper.zone)
        spelled = mapper.encode_upstream(last)
        if not (by_clock and written.tzinfo) or member.utcoffset() == last.utcoffset():
            return spelled
        # The first pass through a repeated time. With no offset, its key would mean the second.
        exact = mapper.encode_upstream(member)
        return member.isoformat() if exact == spelled and mapper.parse(exact) == wall else exact

    starts = [moment]
    if isinstance(rollup.window, TimeWindow):
        walls = rollup.window.possible_starts(moment.replace(tzinfo=None))
        starts = [each for wall in walls for each in occurrences(wall, mapper.zone)] + starts
    partitions = dict.fromkeys(mapper.format(mapper.normalize(start)) for start in starts)
    return name(moment), {
        partition: tuple(dict.fromkeys(map(name, moments_of(rollup.window, mapper, partition))))
        for partition in partitions
    }


def _needed(rollup: RollupMapper, window: tuple[str, ...]) -> int:
    size = len(window)
    if size > limits.WINDOW_MEMBERS:
        raise Invalid(f"The window has {size:,} members. The limit is {limits.WINDOW_MEMBERS:,}.")
    for member in window:
        checked_key(member)
    for count in range(1, size + 1):
        if rollup.wait_policy.is_satisfied(count, size):
            return count
    raise Invalid(f"{rollup.wait_policy.summary} is not satisfied even by all {size:,} members.")

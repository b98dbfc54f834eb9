"""Keeping what the waits of runs in flight listen to, through a deploy that no longer names it."""

from datetime import timedelta
from functools import partial

from tidegate.control.services import Services, log
from tidegate.control.strands import strands, topics
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import Refused
from tidegate.model.jobs import DropRule, RouseWaits
from tidegate.model.manifest import Manifest
from tidegate.model.record import Index, shards
from tidegate.model.runs import Run
from tidegate.model.strands import Strand
from tidegate.model.topics import Signal, signal_topic
from tidegate.model.watchers import EventPattern, KeptRule

_LOOK_EVERY = timedelta(minutes=15)
# An index has caught up by then.
_LAG = timedelta(minutes=1)


def keep_rules(services: Services, old: Manifest, new: Manifest) -> None:
    """CloudFormation deletes its rule for a pattern when the deploy ends, so ours takes over."""

    def note(tx: Transaction, pattern: EventPattern) -> None:
        before = tx.get(KeptRule.at(pattern.id))
        tx.put(KeptRule(version=before.version if before else 0, pattern=pattern, since=tx.now))
        tx.later(DropRule(pattern_id=pattern.id, since=tx.now), at=tx.now + _LOOK_EVERY)

    for pattern in (each for each in old.sensed_events if each not in new.sensed_events):
        # First, so that a crash leaves no rule that nothing would remove.
        transact(services, partial(note, pattern=pattern))
        try:
            services.bus.listen(pattern)
        except Refused as error:
            log.warning("A rule cannot be kept", extra={"error": str(error)})
            transact(services, partial(_forget, pattern=pattern))


def drop_rule(services: Services, work: DropRule) -> None:
    """Once each run from before the deploy has ended."""
    rule = services.store.get(KeptRule.at(work.pattern_id))
    if rule is None or rule.since != work.since:
        return
    if _may_be_wanted(services, rule):
        transact(services, lambda tx: tx.later(work, at=tx.now + _LOOK_EVERY))
    else:
        _drop(services, rule)


def drop_all(services: Services) -> None:
    for rule in services.store.query(KeptRule.at("")):
        _drop(services, rule)


def _may_be_wanted(services: Services, rule: KeptRule) -> bool:
    if rule.pattern in services.catalog.deployed().manifest.sensed_events:
        return False
    topic = signal_topic(Signal.of_pattern(rule.pattern.id))
    unfinished = (
        run
        for listing in (*shards("runs#running"), *shards("runs#queued"))
        for run in services.store.listed(Run, Index.BY_STATE, listing)
    )
    awaited = any(topics.subscribers(services.store, [topic], None))
    return awaited or any(run.queued_at <= rule.since + _LAG for run in unfinished)


def _drop(services: Services, rule: KeptRule) -> None:
    services.bus.stop_listening(rule.pattern)
    transact(services, partial(_forget, pattern=rule.pattern))


def _forget(tx: Transaction, pattern: EventPattern) -> None:
    if rule := tx.get(KeptRule.at(pattern.id)):
        tx.delete(rule)
        _rouse_later(tx)


def rouse_if_less_is_heard(services: Services, old: Manifest, new: Manifest) -> None:
    def keys(manifest: Manifest) -> set[tuple[str, str]]:
        watched = (watcher for asset in manifest.assets for watcher in asset.watchers)
        return {(each.bucket, each.key) for each in (*watched, *manifest.sensed_objects)}

    if keys(old) - keys(new):
        transact(services, _rouse_later)


def _rouse_later(tx: Transaction) -> None:
    for at in (tx.now, tx.now + _LAG):
        tx.later(RouseWaits(), at=at)


def rouse_waits(services: Services, work: RouseWaits) -> None:
    """Each task that waits for news from outside looks again, and finds how it can still hear."""
    for listing in shards("strands"):
        listed = services.store.listed(Strand, Index.OVERDUE, listing)
        for strand in services.store.get_many(each.key for each in listed).values():
            if any(topic.needs_a_rule for topic in strand.topics):
                transact(services, partial(strands.wake_stored, key=strand.key))

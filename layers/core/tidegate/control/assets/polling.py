"""Watchers that nothing announces. A timer has a worker run the trigger, and sets the next."""

from dataclasses import replace
from functools import partial

from tidegate import limits
from tidegate.control.assets import events
from tidegate.control.dags import read_dag
from tidegate.control.services import Services, log
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import Invalid
from tidegate.model.dags import CurrentRelease, DagState
from tidegate.model.jobs import Alert, Poll, WorkerCall
from tidegate.model.links import asset_page
from tidegate.model.manifest import Manifest
from tidegate.model.orders import PollOrder, PollReply
from tidegate.model.watchers import PolledWatcher, Poller


def start(tx: Transaction, asset_id: int, name: str) -> None:
    poller = tx.get(Poller.at(asset_id, name)) or Poller(asset_id=asset_id, name=name)
    if not poller.running:
        tx.put(replace(poller, running=True))
        tx.later(Poll(asset_id=asset_id, watcher=name, turn=poller.turn))


def poll(services: Services, work: Poll) -> None:
    transact(services, partial(_poll, work=work))


def _poll(tx: Transaction, work: Poll) -> None:
    poller = tx.require(Poller.at(work.asset_id, work.watcher))
    if poller.turn != work.turn:
        return
    manifest, watcher = _current(tx, work.asset_id, work.watcher)
    poller = replace(poller, turn=poller.turn + 1, running=watcher is not None)
    tx.put(poller)
    if watcher is None:
        # A deploy in this moment could bring it back, and would find it still running.
        tx.check(tx.require(CurrentRelease.at()))
        return
    consumers = manifest.consumers.get(work.asset_id, [])
    tx.fetch(DagState.at(consumer.dag_id) for consumer in consumers)
    if any(
        dag.on_pause == "hold" or not read_dag(tx, dag.dag_id).state.paused for dag in consumers
    ):
        asset = manifest.assets_by_id[work.asset_id].ref
        order = PollOrder(asset=asset, watcher=watcher.name, code=manifest.code, file=watcher.file)
        tx.later(WorkerCall(order=order))
    else:
        tx.later(replace(work, turn=poller.turn), at=tx.now + watcher.interval)


def take_reply(tx: Transaction, order: PollOrder, reply: PollReply) -> None:
    try:
        for payload in reply.payloads:
            events.check_size("Its event", {"": payload}, limits.EVENT_BYTES + len('{"":}'))
    except Invalid as error:
        reply = PollReply(error=str(error))
    reply = replace(reply, error=reply.error and reply.error[: limits.NOTE_CHARS])
    if reply.error:
        log.warning("A watcher failed", extra={"watcher": order.watcher, "error": reply.error})
    new = [events.from_watcher(order.asset, order.watcher, payload) for payload in reply.payloads]
    events.publish(tx, new)
    poller = tx.require(Poller.at(order.asset.id, order.watcher))
    if reply.error and reply.error != poller.error:
        subject = f"The watcher {order.watcher} of {order.asset.name} failed"
        tx.later(Alert(subject=subject, message=reply.error, page=asset_page(order.asset.id)))
    tx.put(replace(poller, error=reply.error))
    _, watcher = _current(tx, order.asset.id, order.watcher)
    work = Poll(asset_id=order.asset.id, watcher=order.watcher, turn=poller.turn)
    tx.later(work, at=tx.now + watcher.interval if watcher else None)


def _current(tx: Transaction, asset_id: int, name: str) -> tuple[Manifest, PolledWatcher | None]:
    manifest = tx.services.catalog.resolve(tx.get(CurrentRelease.at())).manifest
    spec = manifest.assets_by_id.get(asset_id)
    watchers = spec.polled_watchers if spec else ()
    return manifest, next((watcher for watcher in watchers if watcher.name == name), None)

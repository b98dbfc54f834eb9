"""Alerting when an asset has had no event in time. A timer does it, so nothing need have run."""

from dataclasses import replace
from datetime import datetime
from functools import partial

from tidegate.control.assets.announcements import ASSET_LATE
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model import codec
from tidegate.model.dags import CurrentRelease
from tidegate.model.events import Freshness, LatestEvent
from tidegate.model.jobs import Alert, Announce, CheckFreshness
from tidegate.model.links import asset_page
from tidegate.model.manifest import AssetSpec


def check(services: Services, asset_id: int) -> None:
    transact(services, partial(_check, asset_id=asset_id))


def _check(tx: Transaction, asset_id: int) -> None:
    tx.fetch([Freshness.at(asset_id), LatestEvent.at(asset_id), CurrentRelease.at()])
    watch, latest = tx.get(Freshness.at(asset_id)), tx.get(LatestEvent.at(asset_id))
    manifest = tx.services.catalog.resolve(tx.get(CurrentRelease.at())).manifest
    spec = manifest.assets_by_id.get(asset_id)
    if spec is None or spec.freshness is None:
        if watch:
            tx.delete(watch)
        return
    watch = watch or Freshness(asset_id=asset_id, since=tx.now)
    due = (latest.timestamp if latest else watch.since) + spec.freshness
    if due > tx.now:
        # A timer that is set for earlier will come here again.
        if not (watch.armed and tx.now < watch.armed <= due):
            tx.later(CheckFreshness(asset_id=asset_id), at=due)
            watch = replace(watch, armed=due)
        tx.put(replace(watch, late_since=None))
    elif watch.late_since is None:
        _alert(tx, spec, latest, due)
        tx.put(replace(watch, late_since=due, armed=None))
        # An event that comes in this moment must find the watch as this leaves it.
        tx.later(CheckFreshness(asset_id=asset_id))


def _alert(tx: Transaction, spec: AssetSpec, latest: LatestEvent | None, due: datetime) -> None:
    last = (
        f"Its last event was at {latest.timestamp:%Y-%m-%d %H:%M} UTC"
        if latest
        else "It has had no event"
    )
    message = f"{spec.ref.name} was due at {due:%Y-%m-%d %H:%M} UTC. {last}."
    tx.later(
        Alert(subject=f"{spec.ref.name} is late", message=message, page=asset_page(spec.ref.id))
    )
    detail = {
        "asset": codec.to_plain(spec.ref),
        "due_at": due.isoformat(),
        "last_event_at": latest.timestamp.isoformat() if latest else None,
    }
    tx.later(Announce(detail_type=ASSET_LATE, detail=detail))

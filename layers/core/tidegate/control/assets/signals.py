"""Things outside that a task waits for and cannot look up itself: API calls, EventBridge events."""

from typing import Any

from tidegate import limits
from tidegate.control.assets.events import check_size
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.jobs import Notify
from tidegate.model.topics import Signal, signal_topic


def send(
    services: Services, name: str, payload: dict[str, Any], sent_by: str | None = None
) -> Signal:
    """It is stored first, so that a task that begins to wait later still finds it."""
    check_size("payload", payload, limits.EVENT_BYTES)

    def decide(tx: Transaction) -> Signal:
        signal = Signal(
            name=name,
            id=services.ids.draw(tx.now),
            sent_at=tx.now,
            payload=payload,
            sent_by=sent_by,
        )
        tx.put(signal)
        tx.later(Notify(topics=(signal_topic(name),)))
        return signal

    return transact(services, decide)

"""What a try takes with it from one invocation to the next."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.orders import MEMORY_NAME, WorkOrder, XCom, xcom_key
from tidegate.ports import Blobs
from tidegate.runtime.context import serialization


@dataclass(kw_only=True)
class DeferCall:
    """A call of `defer` whose trigger has not fired."""

    trigger_class: str
    trigger_kwargs: dict[str, Any]
    method_name: str
    kwargs: dict[str, Any]
    deadline: datetime | None
    # The long sleeps of the trigger that have been waited out, by their place in its code.
    slept: list[str] = field(default_factory=list)
    # What earlier slices have used of the trigger's own limits, and which arguments limit its time.
    began_at: datetime | None = None
    attempts: float = 0
    time_limits: list[str] = field(default_factory=list)
    # How far the trigger has copied each of its job's logs.
    log_tokens: dict[str, str] = field(default_factory=dict)
    # The attributes that the operator set before it deferred, for its `on_kill`.
    noted: dict[str, Any] = field(default_factory=dict)


def set_since(task: object, before: dict[str, Any]) -> dict[str, Any]:
    """The attributes that are not what they were."""
    return {name: value for name, value in vars(task).items() if value is not before.get(name)}


def is_storable(value: object) -> bool:
    try:
        return len(serialization.dumps(value)) <= limits.XCOM_BYTES // 2
    except Invalid:
        return False


@dataclass(kw_only=True)
class WaitMemory:
    started_at: datetime
    # How often it has polled in vain for what it now waits for.
    polls: int = 0
    kept: dict[str, Any] = field(default_factory=dict)
    deferred: DeferCall | None = None
    # What the pokes of a sensor that `remembers` have set on it.
    attributes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, order: WorkOrder, blobs: Blobs, now: datetime) -> WaitMemory:
        if not (stored := order.memory):
            return cls(started_at=now)
        fields = serialization.loads(blobs.get(stored.key) if stored.key else stored.text or "")
        return cls(**fields | {"deferred": fields["deferred"] and DeferCall(**fields["deferred"])})

    def write(self, order: WorkOrder, blobs: Blobs) -> XCom:
        deferred = self.deferred and vars(self.deferred)
        try:
            text = serialization.dumps(vars(self) | {"deferred": deferred})
        except Invalid as error:
            raise Invalid(f"The arguments of defer or its trigger are no use: {error}.") from None
        if len(text) > limits.XCOM_BYTES:
            raise Invalid(
                f"The arguments of defer and its trigger have {len(text):,} bytes, and the limit "
                f"is {limits.XCOM_BYTES:,}. Write the data to S3 and pass on its key."
            )
        # Arguments and attributes may hold a secret, which must not lie in the table.
        if not (deferred or self.attributes) and len(text) <= limits.INLINE_XCOM_BYTES:
            return XCom(text=text)
        key = xcom_key(order, MEMORY_NAME)
        blobs.put(key, text.encode())
        return XCom(key=key)

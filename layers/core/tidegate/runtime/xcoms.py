"""The values that an attempt passes on, and those that it reads from other tasks."""

from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.orders import WorkOrder, XCom, xcom_key
from tidegate.model.record import Key
from tidegate.model.runs import TaskInstance
from tidegate.ports import Blobs, Reader
from tidegate.runtime import serialization
from tidegate.sdk.xcom_arg import RETURN_KEY


class XComs:
    def __init__(self, order: WorkOrder, store: Reader, blobs: Blobs) -> None:
        self._order = order
        self._store = store
        self._blobs = blobs
        self.pushed: dict[str, XCom] = {}
        own = TaskInstance.at(order.dag_id, order.run_id, order.task_id, order.map_index)
        # Each instance is read once, and only if it is asked for.
        self._known = {own: self.pushed}

    def push(self, name: str, value: object) -> None:
        if not isinstance(name, str) or not 0 < len(name) <= limits.ID_CHARS:
            raise Invalid(
                f"An XCom key must be text of 1 to {limits.ID_CHARS} characters: {name!r}"
            )
        if name not in self.pushed and len(self.pushed) >= limits.XCOMS_PER_TASK:
            raise Invalid(
                f"A task may push {limits.XCOMS_PER_TASK} XComs. Pass on one dict instead, "
                "with multiple_outputs=False."
            )
        what = "The return value" if name == RETURN_KEY else f"The XCom {name!r}"
        try:
            text = serialization.dumps(value)
        except Invalid as error:
            raise Invalid(f"{what} cannot be passed on: {error}.") from None
        if len(text) > limits.XCOM_BYTES:
            raise Invalid(
                f"{what} has {len(text):,} bytes, and the limit is {limits.XCOM_BYTES:,}. "
                "Write the data to S3 and pass on its key."
            )
        # All that is inline ends up in one item of the table.
        inline = sum(len(xcom.text or "") for xcom in self.pushed.values())
        if len(text) <= min(limits.INLINE_XCOM_BYTES, limits.INLINE_OUTCOME_BYTES - inline):
            self.pushed[name] = XCom(text=text)
        else:
            key = xcom_key(self._order, name)
            self._blobs.put(key, text.encode())
            self.pushed[name] = XCom(key=key)

    def pull(self, instance: Key[TaskInstance], name: str, default: Any) -> Any:
        if instance not in self._known:
            record = self._store.get(instance)
            self._known[instance] = record.xcoms if record else {}
        xcom = self._known[instance].get(name)
        if xcom is None:
            return default
        return serialization.loads(self._blobs.get(xcom.key) if xcom.key else xcom.text or "null")

"""What a try was called with, as people may see it."""

from dataclasses import dataclass, field
from typing import Any

from tidegate.model.orders import WorkOrder


@dataclass(frozen=True, kw_only=True)
class Rendered:
    """Masked and shortened. It is in the bucket, since it may still hold a secret."""

    # The task's `template_fields`, and whatever else it is mapped over.
    fields: dict[str, Any] = field(default_factory=dict)
    # What `expand` gave this instance, or its group.
    mapped_input: dict[str, Any] = field(default_factory=dict)


def rendered_key(order: WorkOrder) -> str:
    """No XCom has this name: theirs are digests."""
    return f"xcoms/{order.folder}/rendered.json"

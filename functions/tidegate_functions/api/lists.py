"""The parameters and the fields that all lists share."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from tidegate import limits
from tidegate.control.views.paging import Bookmark, Page, Selection, Sort
from tidegate.errors import Invalid, Refused
from tidegate.model import codec

T = TypeVar("T")

# Room for the longest position, and too little for a key that DynamoDB would refuse.
CURSOR_CHARS = 1_300

# What a list can be ordered by. None is the order in which it is stored.
Orders = Mapping[str, Callable[[T], Any] | None]


class ListQuery(BaseModel):
    limit: int = Field(default=50, ge=0)
    offset: int = Field(default=0, ge=0)
    cursor: str | None = Field(default=None, max_length=CURSOR_CHARS)
    order_by: list[str] = []
    # Beyond Airflow. Without it, `total_entries` is only what was seen on the way to the page.
    count: bool = True

    def select(self, keep: Callable[[T], bool], orders: Orders[T]) -> Selection[T]:
        return Selection(
            keep=keep,
            order=sorts(self.order_by, orders),
            start=bookmark(self.cursor, self.offset),
            limit=min(self.limit, limits.PAGE_ENTRIES),
            count=self.count,
        )


class Collection(BaseModel):
    total_entries: int
    # Set if counting stopped early: there are then at least this many matches.
    total_entries_limit: int | None
    next_cursor: str | None


def paging(page: Page[Any]) -> dict[str, Any]:
    """The fields of a `Collection`."""
    return {
        "total_entries": page.total,
        "total_entries_limit": None if page.exact else page.total,
        "next_cursor": to_token(page.next) if page.next else None,
    }


def bookmark(cursor: str | None, offset: int) -> Bookmark:
    return from_token(Bookmark, cursor) if cursor else Bookmark(offset=offset)


def sorts(order_by: Sequence[str], orders: Orders[T]) -> list[Sort[T]]:
    found = []
    for term in order_by:
        name = term.removeprefix("-")
        if name not in orders:
            raise Refused(f"This list cannot be ordered by {name!r}. Use {', '.join(orders)}.")
        found.append(Sort(orders[name], descending=term != name))
    return found


def to_token(position: object) -> str:
    return urlsafe_b64encode(codec.encode(position)).decode().rstrip("=")


def from_token(kind: type[T], token: str) -> T:
    try:
        return codec.decode(kind, urlsafe_b64decode(f"{token}=="))
    except ValueError:
        raise Invalid("This is not a cursor or token that the API gave.") from None

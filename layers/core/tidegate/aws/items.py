"""The table's PynamoDB models.

A record is stored as JSON inside an envelope. Only what DynamoDB itself must see is an attribute:
the keys, the version that writes are conditional on, and what the stream's filter reads.
"""

from dataclasses import replace
from typing import Any

from pynamodb.attributes import NumberAttribute, TTLAttribute, UnicodeAttribute
from pynamodb.indexes import AllProjection, GlobalSecondaryIndex
from pynamodb.models import Model

from tidegate.errors import Refused
from tidegate.model import codec
from tidegate.model.jobs import Job
from tidegate.model.record import RECORD_FORMAT, Index, R, Record


def _index(name: Index) -> GlobalSecondaryIndex[Any]:
    class GenericIndex(GlobalSecondaryIndex[Any]):  # type: ignore[no-untyped-call]
        class Meta:
            index_name = name.value
            projection = AllProjection()

        partition = UnicodeAttribute(hash_key=True, attr_name=f"{name}pk")
        sort = UnicodeAttribute(range_key=True, attr_name=f"{name}sk")

    return GenericIndex()


class Item(Model):
    pk = UnicodeAttribute(hash_key=True)
    sk = UnicodeAttribute(range_key=True)
    kind = UnicodeAttribute()
    format = NumberAttribute()
    version = NumberAttribute()
    body = UnicodeAttribute()
    streamed = UnicodeAttribute(null=True)
    expires_at = TTLAttribute(null=True)

    gsi1pk = UnicodeAttribute(null=True)
    gsi1sk = UnicodeAttribute(null=True)
    gsi2pk = UnicodeAttribute(null=True)
    gsi2sk = UnicodeAttribute(null=True)
    gsi3pk = UnicodeAttribute(null=True)
    gsi3sk = UnicodeAttribute(null=True)
    gsi4pk = UnicodeAttribute(null=True)
    gsi4sk = UnicodeAttribute(null=True)

    @classmethod
    def succeeding(cls, record: Record) -> "Item":
        """The item that stores the record's next version."""
        stored = replace(record, version=record.version + 1)
        listed: dict[str, Any] = {}
        for index, listing in record.listings.items():
            listed |= {f"{index}pk": listing.partition, f"{index}sk": listing.sort}
        return cls(
            pk=record.key.partition,
            sk=record.key.sort,
            kind=record.KIND,
            format=RECORD_FORMAT,
            version=stored.version,
            body=codec.encode(stored).decode(),
            streamed="yes" if isinstance(record, Job) and record.streamed else None,
            expires_at=record.expires_at,
            **listed,
        )

    def record(self, kind: type[R]) -> R:
        if self.format > RECORD_FORMAT:
            raise Refused(f"{self.pk} was stored by a newer Tidegate. Deploy that version again.")
        return codec.decode(kind, self.body)


def item_model(name: str) -> type[Item]:
    """PynamoDB ties a model's class to one table."""

    class TableItem(Item):
        class Meta:
            table_name = name
            connect_timeout_seconds = 3
            read_timeout_seconds = 10
            max_retry_attempts = 6

        gsi1 = _index(Index.BY_OWNER)
        gsi2 = _index(Index.BY_KIND)
        gsi3 = _index(Index.OVERDUE)
        gsi4 = _index(Index.BY_STATE)

    return TableItem

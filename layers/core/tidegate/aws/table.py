"""The store, on DynamoDB."""

import logging
from collections.abc import Iterable, Iterator, Sequence

from pydantic import ValidationError
from pynamodb.exceptions import PynamoDBException, TransactWriteError
from pynamodb.expressions.condition import Condition
from pynamodb.transactions import TransactWrite

from tidegate.aws.items import Item, item_model
from tidegate.model.record import Index, Key, R, Record
from tidegate.ports import Check, Conflict, Delete, Put, Write, check_transaction

# botocore retries none of these. Nothing was written, so each is a reason to read and try again.
_LOST_RACE = {"ConditionalCheckFailedException", "TransactionConflictException"}
_CANCELLED_FOR_NOW = {
    "ConditionalCheckFailed",
    "TransactionConflict",
    "ThrottlingError",
    "ProvisionedThroughputExceeded",
}
_LAST_CHARACTER = "\U0010ffff"

_log = logging.getLogger("tidegate.control")


class DynamoStore:
    def __init__(self, table_name: str) -> None:
        self._model = item_model(table_name)

    def get(self, key: Key[R]) -> R | None:
        try:
            return self._model.get(key.partition, key.sort, consistent_read=True).record(key.kind)
        except self._model.DoesNotExist:
            return None

    def get_many(self, keys: Iterable[Key[R]]) -> dict[Key[R], R]:
        wanted = {(key.partition, key.sort): key for key in keys}
        found = {}
        for item in self._model.batch_get(wanted, consistent_read=True):
            key = wanted[item.pk, item.sk]
            found[key] = item.record(key.kind)
        return found

    def query(
        self, prefix: Key[R], *, after: str | None = None, descending: bool = False, page: int = 100
    ) -> Iterator[R]:
        low, high = prefix.sort, prefix.sort + _LAST_CHARACTER
        if after is not None:
            low, high = (low, min(high, after)) if descending else (max(low, after), high)
        if low > high:
            return iter(())
        items = self._model.query(
            prefix.partition,
            Item.sk.between(low, high),
            consistent_read=True,
            scan_index_forward=not descending,
            page_size=page,
        )
        return (item.record(prefix.kind) for item in items if item.sk != after)

    def listed(
        self,
        kind: type[R],
        index: Index,
        partition: str,
        *,
        low: str | None = None,
        high: str | None = None,
        descending: bool = False,
        page: int = 100,
    ) -> Iterator[R]:
        # DynamoDB refuses an empty key, and a range that is upside down.
        low, high = low or " ", high or _LAST_CHARACTER
        if low > high:
            return iter(())
        items = self._model.query(
            partition,
            getattr(Item, f"{index}sk").between(low, high),
            index_name=index.value,
            scan_index_forward=not descending,
            page_size=page,
        )
        return _readable(items, kind)

    def commit(self, writes: Sequence[Write]) -> None:
        check_transaction(writes)
        try:
            # A lone write costs half as much outside a transaction.
            match writes:
                case []:
                    pass
                case [Put(record)]:
                    self._model.succeeding(record).save(_unchanged(record))
                case [Delete(record)]:
                    self._address(record).delete(_unchanged(record))
                case _:
                    self._transact(writes)
        except PynamoDBException as error:
            if _is_conflict(error):
                raise Conflict from error
            raise

    def _transact(self, writes: Sequence[Write]) -> None:
        with TransactWrite(connection=self._model._get_connection().connection) as transaction:
            for write in writes:
                match write:
                    case Put(record):
                        transaction.save(self._model.succeeding(record), _unchanged(record))
                    case Delete(record):
                        transaction.delete(self._address(record), _unchanged(record))
                    case Check(record):
                        transaction.condition_check(
                            self._model, record.key.partition, record.key.sort, _unchanged(record)
                        )

    def _address(self, record: Record) -> Item:
        return self._model(pk=record.key.partition, sk=record.key.sort)


def _readable(items: Iterable[Item], kind: type[R]) -> Iterator[R]:
    """One damaged item must not hide the rest of a listing, least of all from the sweep."""
    for item in items:
        try:
            yield item.record(kind)
        except ValidationError:
            _log.exception("Passing over an unreadable item", extra={"item": item.pk})


def _unchanged(record: Record) -> Condition:
    return Item.version == record.version if record.version else Item.pk.does_not_exist()


def _is_conflict(error: PynamoDBException) -> bool:
    if isinstance(error, TransactWriteError) and error.cancellation_reasons:
        codes = {reason.code for reason in error.cancellation_reasons if reason}
        return codes <= _CANCELLED_FOR_NOW
    return error.cause_response_code in _LOST_RACE

"""Mappers that treat a key as text, and those that combine other mappers."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Self

from tidegate.errors import Invalid
from tidegate.partitions.base import (
    PartitionMapper,
    checked_key,
    checked_keys,
    downstream_keys,
    in_words,
    inner_mapper,
    single_key,
    within_fan_out,
)


class IdentityMapper(PartitionMapper):
    """The consumer's key is the event's."""

    @property
    def summary(self) -> str:
        return "the same key"

    def to_downstream(self, key: str) -> str:
        return key


class FixedKeyMapper(PartitionMapper):
    """Every event leads to the one partition `downstream_key`."""

    def __init__(self, downstream_key: str, *, max_downstream_keys: int | None = None) -> None:
        super().__init__(max_downstream_keys=max_downstream_keys)
        self.downstream_key = checked_key(downstream_key)

    @property
    def summary(self) -> str:
        return f"the key {self.downstream_key}"

    def to_downstream(self, key: str) -> str:
        return self.downstream_key

    def _stored_arguments(self) -> dict[str, Any]:
        return {"downstream_key": self.downstream_key}


class AllowedKeyMapper(PartitionMapper):
    """The same key if it is listed. Any other event is dropped, with that reason."""

    def __init__(
        self, allowed_keys: Iterable[str], *, max_downstream_keys: int | None = None
    ) -> None:
        super().__init__(max_downstream_keys=max_downstream_keys)
        self.allowed_keys = checked_keys(allowed_keys, "AllowedKeyMapper")

    @property
    def summary(self) -> str:
        return f"the same key, if it is one of {in_words(self.allowed_keys)}"

    def to_downstream(self, key: str) -> str:
        if key not in self.allowed_keys:
            raise Invalid(
                f"The key {key!r} is not among the allowed keys: {in_words(self.allowed_keys)}."
            )
        return key

    def _stored_arguments(self) -> dict[str, Any]:
        return {"allowed_keys": self.allowed_keys}


class _CombiningMapper(PartitionMapper):
    def __init__(self, *mappers: PartitionMapper, max_downstream_keys: int | None = None) -> None:
        super().__init__(max_downstream_keys=max_downstream_keys)
        name = type(self).__name__
        if len(mappers) < 2:
            raise Invalid(f"{name} takes two or more mappers, each as an argument of its own.")
        self.mappers = [inner_mapper(mapper, name) for mapper in mappers]

    def _stored_arguments(self) -> dict[str, Any]:
        return {"mappers": self.mappers}

    @classmethod
    def _restored(cls, arguments: dict[str, Any]) -> Self:
        options = {name: value for name, value in arguments.items() if name != "mappers"}
        return cls(*arguments["mappers"], **options)


class ChainMapper(_CombiningMapper):
    """Each mapper is given the keys that the one before it made."""

    @property
    def summary(self) -> str:
        return ", then ".join(mapper.summary for mapper in self.mappers)

    def to_downstream(self, key: str) -> str | list[str]:
        keys = [key]
        for mapper in self.mappers:
            mapped = dict.fromkeys(new for old in keys for new in downstream_keys(mapper, old))
            keys = within_fan_out(PartitionMapper(), key, mapped)
        return keys[0] if len(keys) == 1 else keys

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        return self.mappers[-1].to_partition_date(downstream_key)


class ProductMapper(_CombiningMapper):
    """For keys such as `eu|2026-03-02T05:00:00`: one mapper for each segment."""

    def __init__(
        self,
        *mappers: PartitionMapper,
        delimiter: str = "|",
        max_downstream_keys: int | None = None,
    ) -> None:
        super().__init__(*mappers, max_downstream_keys=max_downstream_keys)
        if not isinstance(delimiter, str) or not delimiter:
            raise Invalid(f"delimiter is a string that is not empty, not {delimiter!r}.")
        self.delimiter = delimiter

    @property
    def summary(self) -> str:
        return f" {self.delimiter} ".join(mapper.summary for mapper in self.mappers)

    def to_downstream(self, key: str) -> str:
        segments = key.split(self.delimiter)
        if len(segments) != len(self.mappers) or not all(segments):
            raise Invalid(
                f"The key {key!r} is not {len(self.mappers)} segments joined by {self.delimiter!r}."
            )
        return self.delimiter.join(
            single_key(mapper, segment, "Each mapper of a ProductMapper")
            for mapper, segment in zip(self.mappers, segments, strict=True)
        )

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        segments = downstream_key.split(self.delimiter)
        if len(segments) != len(self.mappers):
            return None
        pairs = zip(self.mappers, segments, strict=True)
        dates = [date for mapper, segment in pairs if (date := mapper.to_partition_date(segment))]
        return dates[0] if len(dates) == 1 else None

    def _stored_arguments(self) -> dict[str, Any]:
        return {"mappers": self.mappers, "delimiter": self.delimiter}

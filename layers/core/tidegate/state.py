"""The keys and values of one task instance or one asset, for workers and the API alike."""

import json
from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import ValidationError

from tidegate import limits
from tidegate.errors import Invalid, NotFound
from tidegate.model import codec
from tidegate.model.state import StateEntry, state_object
from tidegate.ports import Blobs, Clock


class State:
    """A write holds at once, and the last one wins."""

    def __init__(self, folder: str, blobs: Blobs, clock: Clock) -> None:
        self._folder, self._blobs, self._clock = folder, blobs, clock

    def find(self, key: str) -> StateEntry | None:
        return self.read(self._object(key))

    def objects(self) -> list[str]:
        return list(self._blobs.keys(self._folder))

    def read(self, name: str) -> StateEntry | None:
        try:
            entry = codec.decode(StateEntry, self._blobs.get(name))
        except NotFound:
            return None
        except ValidationError:
            raise Invalid(f"The object {name} is not a stored value. Delete it.") from None
        return None if entry.expires_at and entry.expires_at <= self._clock.now() else entry

    def put(self, key: str, value: object, expiry: datetime | timedelta | None = None) -> None:
        name, now, expires_at = self._object(key), self._clock.now(), None
        with suppress(OverflowError):  # It is never, then.
            expires_at = now + expiry if isinstance(expiry, timedelta) else expiry
        entry = StateEntry(key=key, value=_plain(key, value), updated_at=now, expires_at=expires_at)
        self._blobs.put(name, codec.encode(entry))

    def delete(self, key: str) -> None:
        self._blobs.delete_folder(self._object(key))

    def clear(self) -> None:
        self._blobs.delete_folder(self._folder)

    def _object(self, key: str) -> str:
        if not isinstance(key, str) or not 0 < len(key) <= limits.STATE_KEY_CHARS:
            raise Invalid(
                f"A key must be text of 1 to {limits.STATE_KEY_CHARS} characters: {key!r:.100}"
            )
        return state_object(self._folder, key)


def _plain(key: str, value: object) -> object:
    if value is None:
        raise Invalid(f"The value of {key!r} cannot be None. Delete the key instead.")
    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError) as error:
        raise Invalid(
            f"The value of {key!r} must be JSON, with a date as its isoformat(): {error}."
        ) from None
    if len(text) > limits.STATE_VALUE_BYTES:
        raise Invalid(
            f"The value of {key!r} has {len(text):,} bytes, and the limit is "
            f"{limits.STATE_VALUE_BYTES:,}. Write the data to S3 and keep its key."
        )
    return json.loads(text)

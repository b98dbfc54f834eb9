"""The phrases that explanations share."""

from collections.abc import Sequence
from datetime import UTC, datetime

from tidegate.model.people import PERSON_PREFIX

_NAMED = 5


def when(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def series(names: Sequence[str], joint: str = "and") -> str:
    """As in "a, b and c". A long list is cut short."""
    if len(names) > _NAMED:
        names = [*names[:_NAMED], f"{len(names) - _NAMED:,} more"]
    return f" {joint} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def who(caller: str | None) -> str:
    return caller.removeprefix(PERSON_PREFIX) if caller else "a caller"

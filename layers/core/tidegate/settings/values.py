"""What the tables of the settings are made of."""

import difflib
import re
from collections.abc import Iterable

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
)


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def matching(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} is not {expected}")
        return value

    return AfterValidator(check)


def one_or_many(value: object) -> object:
    return [value] if isinstance(value, str) else value


def as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def suggestion(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""

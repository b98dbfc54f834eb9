from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import pendulum
import pytest

from tidegate.errors import Invalid
from tidegate.runtime.context.serialization import dumps, loads


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**70, 0.1, "é\ud800", float("inf")],
        datetime(2026, 1, 2, 3, 4, 5, 6),
        datetime(2026, 1, 2, tzinfo=UTC),
        datetime(2026, 11, 1, 1, 30, fold=1, tzinfo=ZoneInfo("America/New_York")),
        pendulum.datetime(2026, 1, 2, tz="Asia/Seoul"),
        {"day": date(2026, 1, 2), "at": time(3, 4), "for": timedelta(days=-1, microseconds=1)},
        (Decimal("1.10"), {1}, frozenset({(2, 3)}), b"\xff", UUID(int=1)),
        {1: "a", (2, 3): "b"},
        {"__type__": "decimal", "value": "1"},
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_comes_back_as_it_was(value):
    assert repr(loads(dumps(value))) == repr(value)


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(Invalid, match="contains itself"):
        dumps(loop)

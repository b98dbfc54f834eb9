from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tidegate_cli.terminal import dates
from tidegate_cli.terminal.inputs import BadArgument

BERLIN = ZoneInfo("Europe/Berlin")
# It is 1 February in Berlin already.
NOW = datetime(2026, 1, 31, 23, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "in_utc"),
    [
        ("2026-01-31", "2026-01-30T23:00"),
        (" 2026/1/5 ", "2026-01-04T23:00"),
        ("20260131", "2026-01-30T23:00"),
        ("2026-01-31 9:00", "2026-01-31T08:00"),
        ("2026-07-31T09:00:30.5", "2026-07-31T07:00:30.5"),
        ("2026-01-31 12:30 am", "2026-01-30T23:30"),
        ("2026-01-31 9pm", "2026-01-31T20:00"),
        ("2026-01-31t09:00z", "2026-01-31T09:00"),
        ("2026-01-31 09:00 UTC", "2026-01-31T09:00"),
        ("2026-01-31 09:00 -0500", "2026-01-31T14:00"),
        ("2026-01-31+09:00", "2026-01-30T15:00"),
        ("Yesterday", "2026-01-30T23:00"),
        ("now", "2026-01-31T23:30"),
    ],
)
def test_a_date_with_no_offset_is_in_the_dags_zone(typed, in_utc):
    assert dates.parse(typed, BERLIN, now=NOW) == datetime.fromisoformat(f"{in_utc}Z")


@pytest.mark.parametrize(
    ("typed", "in_utc"),
    [
        # Berlin's clocks go back on this day, so it has 25 hours.
        ("2026-10-25", "2026-10-25T22:59:59.999999"),
        ("2026-10-25 00:00", "2026-10-24T22:00"),
    ],
)
def test_only_a_date_alone_ends_with_its_day(typed, in_utc):
    assert dates.parse(typed, BERLIN, end=True) == datetime.fromisoformat(f"{in_utc}Z")


@pytest.mark.parametrize(
    "typed", ["", "01/02/2026", "2026-02-30", "2026-01", "2026-01-31 25:00", "9999-12-31"]
)
def test_what_is_ambiguous_or_impossible_is_refused(typed):
    with pytest.raises(BadArgument, match="is not a date"):
        dates.parse(typed, BERLIN, end=True)

"""Passes numpy's and pandas' values through an XCom. Its argument is the folder that has them."""

import sys
from datetime import date, timedelta, timezone
from decimal import Decimal
from importlib import import_module

from tidegate.runtime.context.serialization import dumps, loads

sys.path.insert(0, sys.argv[1])
np, pd = import_module("numpy"), import_module("pandas")

days = pd.date_range("2026-03-28", periods=3, tz="Europe/Berlin")
frame = pd.DataFrame(
    {
        "units": [2, 0, 5],
        "price": np.array([1.5, np.nan, np.inf], "float32"),
        "name": ["a", None, "c"],
        "text": pd.array(["a", None, "c"], "string"),
        "count": pd.array([1, None, 2**60], "Int64"),
        "kind": pd.Categorical(["x", None, "y"], ordered=True),
        "band": pd.cut([1, 5, 9], 2),
        "at": days,
        "naive": pd.to_datetime(["2026-01-01", None, "2026-01-03"]),
        "took": pd.to_timedelta([1, None, 3], "s"),
        "month": pd.period_range("2026-01", periods=3, freq="M"),
        "things": [[1], {"a": date(2026, 1, 1)}, Decimal("1.10")],
        7: [True, False, True],
    }
)
frames = [
    frame,
    frame.iloc[:0],
    frame[[]],
    frame[["units", "units"]],
    frame.set_index(["name", "at"]),
    frame.set_index(days),
    frame.groupby("month").agg({"units": ["sum", "max"]}),
    frame.convert_dtypes(),
    pd.DataFrame(),
]
for each in frames:
    pd.testing.assert_frame_equal(loads(dumps(each)), each)
for each in (frame.units, frame.kind.value_counts(), frame.iloc[0]):
    pd.testing.assert_series_equal(loads(dumps(each)), each)

# These come back equal, though without a zone or a calendar that has no name.
unnamed = days.tz_convert("dateutil/Europe/Oslo")
workdays = pd.bdate_range("2026-01-01", periods=3, freq="C", holidays=["2026-01-02"])
for each in (unnamed, workdays):
    assert list(loads(dumps(each))) == list(each)
assert loads(dumps(unnamed[0])) == unnamed[0]

others = [
    frame.units.sum(),
    frame.units.mean(),
    (frame.units == 0).any(),
    frame.price.max(),
    frame.name.unique(),
    frame.kind.unique(),
    frame.columns,
    frame.to_dict("records")[1],
    {np.int64(1): np.uint64(2**63)},
    [pd.NaT, pd.NA, np.datetime64("NaT", "s"), np.timedelta64(1, "D"), np.complex64(1j)],
    [days[2], pd.Timestamp("2026-01-01 00:00:00.000000001"), pd.Timedelta(1)],
    pd.Timestamp("2026-01-01", tz=timezone(timedelta(hours=-3, minutes=-30))),
    np.arange(6).reshape(2, 3).T,
    np.array(["a", "bc"]),
    np.array(5),
    np.zeros((0, 2)),
    np.array([(1, 2.0)], [("a", "i4"), ("b", "f8")]),
]
for each in others:
    assert repr(loads(dumps(each))) == repr(each), each

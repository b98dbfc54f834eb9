"""numpy's and pandas' values. Neither is imported until one is met, and pyarrow is not needed."""

import importlib
import io
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import timezone, tzinfo
from typing import Any

from tidegate.errors import Invalid
from tidegate.runtime.context.formats.format import Format

# The kinds of dtype whose `tolist()` loses nothing: truth values, numbers, text and objects.
_LISTED = "biufUO"
_WIDEST_FLOAT_BYTES = 8


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Invalid(
            f"An XCom holds a value of {name}, which this task's profile does not install. "
            "Add it to the profile's requirements."
        ) from None


def _is(library: str, *names: str) -> Callable[[Any], bool]:
    def fits(value: object) -> bool:
        module = sys.modules.get(library)
        return bool(module) and isinstance(value, tuple(getattr(module, name) for name in names))

    return fits


def _write_array(array: Any) -> dict[str, Any]:
    numpy, dtype = _library("numpy"), array.dtype
    if hasattr(array, "mask"):
        raise Invalid("a masked array would lose its mask. Pass on array.filled(...)")
    if dtype.kind == "T":
        return _write_array(array.astype(object))
    if dtype.kind in _LISTED and (dtype.kind != "f" or dtype.itemsize <= _WIDEST_FLOAT_BYTES):
        items = numpy.asarray(array).ravel().tolist()
        return {"dtype": dtype.str, "shape": list(array.shape), "items": items}
    file = io.BytesIO()
    numpy.save(file, array, allow_pickle=False)
    return {"npy": file.getvalue()}


def _read_array(stored: dict[str, Any]) -> Any:
    numpy = _library("numpy")
    if "npy" in stored:
        return numpy.load(io.BytesIO(stored["npy"]), allow_pickle=False)
    # Not `numpy.array`, which would take items that are lists for a further axis.
    items = numpy.fromiter(stored["items"], stored["dtype"], len(stored["items"]))
    return items.reshape(stored["shape"])


def _is_number(value: Any) -> bool:
    return _is("numpy", "bool_", "integer", "float16", "float32", "float64")(value) and (
        value.dtype.kind in _LISTED
    )


def _read_number(stored: list[Any]) -> Any:
    """A reader with no numpy is served as well by Python's own number."""
    number, dtype = stored
    try:
        return _library("numpy").dtype(dtype).type(number)
    except Invalid:
        return number


def _zone(zone: tzinfo) -> str:
    """One of dateutil's, as boto3 gives them, has no name. Its moments are kept, in UTC."""
    if named := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(named)
    offset = zone.utcoffset(None)
    return "UTC" if offset is None else str(timezone(offset))


def _write_column(column: Any) -> dict[str, Any]:
    """The values of a series, an index or an array of pandas'."""
    pandas, dtype = _library("pandas"), column.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        codes = pandas.Categorical(column).codes
        return {"codes": codes, "categories": dtype.categories, "ordered": dtype.ordered}
    if isinstance(dtype, pandas.DatetimeTZDtype):
        utc = pandas.DatetimeIndex(column).tz_convert(None).to_numpy()
        return {"utc": utc, "zone": _zone(dtype.tz)}
    if isinstance(dtype, _library("numpy").dtype):
        return {"array": column.to_numpy()}
    try:
        name = str(pandas.api.types.pandas_dtype(str(dtype)))
    except (TypeError, NotImplementedError):  # Such as Arrow's lists, which have no name.
        name = "object"
    return {"dtype": name, "items": column.tolist()}


def _read_column(stored: dict[str, Any]) -> Any:
    """A series, so that pandas does not guess its dtype anew."""
    pandas = _library("pandas")
    if "codes" in stored:
        return pandas.Series(pandas.Categorical.from_codes(**stored))
    if "utc" in stored:
        return pandas.Series(stored["utc"]).dt.tz_localize("UTC").dt.tz_convert(stored["zone"])
    if "array" in stored:
        return pandas.Series(stored["array"], dtype=stored["array"].dtype)
    return pandas.Series(stored["items"], dtype=stored["dtype"])


def _write_index(index: Any) -> dict[str, Any]:
    names = list(index.names)
    if isinstance(index, _library("pandas").RangeIndex):
        return {"names": names, "range": [index.start, index.stop, index.step]}
    levels = [_write_column(index.get_level_values(level)) for level in range(index.nlevels)]
    is_multi = isinstance(index, _library("pandas").MultiIndex)
    frequency = getattr(index, "freqstr", None) if index.dtype.kind in "mM" else None
    return {"names": names, "levels": levels, "multi": is_multi, "frequency": frequency}


def _read_index(stored: dict[str, Any]) -> Any:
    pandas, names = _library("pandas"), stored["names"]
    if "range" in stored:
        return pandas.RangeIndex(*stored["range"], name=names[0])
    levels = [_read_column(level) for level in stored["levels"]]
    if stored["multi"]:
        return pandas.MultiIndex.from_arrays(levels, names=names)
    index = pandas.Index(levels[0], dtype=levels[0].dtype, name=names[0])
    if stored["frequency"]:
        with suppress(ValueError):  # Its name leaves out a calendar's holidays.
            return type(index)(index, freq=stored["frequency"])
    return index


def _write_frame(frame: Any) -> dict[str, Any]:
    values = [_write_column(column) for _, column in frame.items()]
    return {"columns": frame.columns, "index": frame.index, "values": values}


def _read_frame(stored: dict[str, Any]) -> Any:
    columns = dict(enumerate(map(_read_column, stored["values"])))
    frame = _library("pandas").DataFrame(columns, index=range(len(stored["index"])))
    frame.index, frame.columns = stored["index"], stored["columns"]
    return frame


def _read_series(stored: dict[str, Any]) -> Any:
    series = _read_column(stored["values"])
    series.index, series.name = stored["index"], stored["name"]
    return series


def _is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NaT or value is pandas.NA)


def _read_timestamp(stored: list[Any]) -> Any:
    moment, zone = _library("pandas").Timestamp(stored[0]), stored[1]
    return moment.tz_localize("UTC").tz_convert(zone) if zone else moment


FORMATS = {
    "number": Format(_is_number, lambda number: [number.item(), number.dtype.name], _read_number),
    "numpy.scalar": Format(
        lambda value: _is("numpy", "generic")(value) and not isinstance(value, str | bytes),
        lambda scalar: _library("numpy").asarray(scalar),
        lambda array: array[()],
    ),
    "numpy.array": Format(_is("numpy", "ndarray"), _write_array, _read_array),
    "pandas.missing": Format(
        _is_missing, str, lambda text: getattr(_library("pandas"), "NaT" if text == "NaT" else "NA")
    ),
    "pandas.timestamp": Format(
        _is("pandas", "Timestamp"),
        lambda moment: [moment.to_datetime64(), moment.tzinfo and _zone(moment.tzinfo)],
        _read_timestamp,
    ),
    "pandas.timedelta": Format(
        _is("pandas", "Timedelta"),
        lambda span: span.to_timedelta64(),
        lambda span: _library("pandas").Timedelta(span),
    ),
    "pandas.period": Format(
        _is("pandas", "Period"),
        lambda period: {"ordinal": period.ordinal, "freq": period.freqstr},
        lambda stored: _library("pandas").Period(**stored),
    ),
    "pandas.interval": Format(
        _is("pandas", "Interval"),
        lambda interval: [interval.left, interval.right, interval.closed],
        lambda stored: _library("pandas").Interval(*stored),
    ),
    "pandas.index": Format(_is("pandas", "Index"), _write_index, _read_index),
    "pandas.series": Format(
        _is("pandas", "Series"),
        lambda series: {
            "name": series.name,
            "index": series.index,
            "values": _write_column(series),
        },
        _read_series,
    ),
    "pandas.frame": Format(_is("pandas", "DataFrame"), _write_frame, _read_frame),
    # What `unique()` gives for text and categories.
    "pandas.array": Format(
        _is("pandas.api.extensions", "ExtensionArray"),
        lambda array: _write_column(_library("pandas").Series(array)),
        lambda stored: _read_column(stored).array,
    ),
}

"""What a template finds under `macros`."""

import importlib
import json
import time
import uuid
from datetime import datetime, timedelta
from random import random
from typing import Any

from tidegate.errors import Refused
from tidegate.sdk.home.plugins import macros_of

__all__ = [
    "datetime",
    "datetime_diff_for_humans",
    "ds_add",
    "ds_format",
    "ds_format_locale",
    "json",
    "random",
    "time",
    "timedelta",
    "uuid",
    "yaml",
]


class _Module:
    """Of a package that comes with Airflow, and that a project here must ask for."""

    def __init__(self, name: str, package: str) -> None:
        self._name, self._package = name, package

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return getattr(importlib.import_module(self._name), name)
        except ImportError:
            raise Refused(
                f"This macro needs {self._package}. Add it to requirements.txt."
            ) from None


yaml = _Module("yaml", "PyYAML")
_babel_dates = _Module("babel.dates", "Babel")


def ds_add(ds: str, days: int) -> str:
    """`ds_add("2026-01-31", 1)` is `"2026-02-01"`."""
    return (datetime.strptime(str(ds), "%Y-%m-%d") + timedelta(days=days)).strftime("%Y-%m-%d")


def ds_format(ds: str, input_format: str, output_format: str) -> str:
    return datetime.strptime(str(ds), input_format).strftime(output_format)


def ds_format_locale(ds: str, input_format: str, output_format: str, locale: Any = None) -> str:
    """`output_format` is a pattern of Babel's, such as `"EEEE dd MMMM yyyy"`."""
    moment = datetime.strptime(str(ds), input_format)
    locale = locale or _babel_dates.LC_TIME or "en_US"
    return str(_babel_dates.format_datetime(moment, format=output_format, locale=locale))


def datetime_diff_for_humans(dt: datetime, since: datetime | None = None) -> str:
    import pendulum

    return pendulum.instance(dt).diff_for_humans(pendulum.instance(since) if since else None)


def __getattr__(name: str) -> Any:
    if name != "dateutil":
        if name.startswith("_") or (of_plugin := macros_of(name)) is None:
            raise AttributeError(f"There is no macro {name}.")
        return of_plugin
    import dateutil.parser
    import dateutil.relativedelta
    import dateutil.tz

    return dateutil

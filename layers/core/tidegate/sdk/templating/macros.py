"""What a template finds under `macros`."""

import json
import time
import uuid
from datetime import datetime, timedelta
from random import random
from typing import Any

from tidegate.sdk.home.plugins import macros_of

__all__ = [
    "datetime",
    "datetime_diff_for_humans",
    "ds_add",
    "ds_format",
    "json",
    "random",
    "time",
    "timedelta",
    "uuid",
]


def ds_add(ds: str, days: int) -> str:
    """`ds_add("2026-01-31", 1)` is `"2026-02-01"`."""
    return (datetime.strptime(str(ds), "%Y-%m-%d") + timedelta(days=days)).strftime("%Y-%m-%d")


def ds_format(ds: str, input_format: str, output_format: str) -> str:
    return datetime.strptime(str(ds), input_format).strftime(output_format)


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

"""Paths that lead into the home that an Airflow server had."""

import re
from pathlib import Path

from tidegate.sdk.home.folders import current_home

# Where the official image, MWAA with Astronomer, and Cloud Composer put the home.
_SERVERS_HOME = re.compile(r"^/(opt/airflow|usr/local/airflow|home/airflow(/gcs)?)(/|$)")


def in_this_home(folder: str | Path) -> Path | None:
    """For one in such a home, or a relative one, which Airflow reads from where it was started."""
    home, inside = current_home(), Path(_SERVERS_HOME.sub("", str(folder)))
    if home is None or inside.is_absolute():
        return None
    first, *rest = inside.parts or (".",)
    moved = {"dags": home.dags_folder, "plugins": home.plugins_folder}
    return moved.get(first, home.root / first).joinpath(*rest)

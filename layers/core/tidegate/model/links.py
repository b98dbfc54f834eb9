"""Addresses that open the console."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode

from tidegate.model.orders import UNMAPPED

CONSOLE_URL_VARIABLE = "TIDEGATE_CONSOLE_URL"
# Where `tidegate ui` serves.
_OWN_CONSOLE = "http://127.0.0.1:8081"


def console_url(environment: Mapping[str, str]) -> str:
    return environment.get(CONSOLE_URL_VARIABLE) or _OWN_CONSOLE


def dag_page(dag_id: str) -> str:
    return f"/dags/{quote(dag_id, safe='')}"


def run_page(dag_id: str, run_id: str) -> str:
    return f"{dag_page(dag_id)}/runs/{quote(run_id, safe='')}"


def asset_page(asset_id: int, event_id: int | None = None) -> str:
    return f"/assets/{asset_id}" + (f"?event={event_id}" if event_id else "")


def page_link(console: str, page: str) -> str:
    return f"{console.rstrip('/')}/#{page}"


def run_link(
    console: str,
    dag_id: str,
    run_id: str,
    task_id: str | None = None,
    map_index: int = UNMAPPED,
    try_number: int | None = None,
) -> str:
    """A run's page. With a task, it opens at that try, or else at the latest."""
    page = page_link(console, run_page(dag_id, run_id))
    if task_id is None:
        return page
    place = {"task": task_id, "index": map_index} | ({"try": try_number} if try_number else {})
    return f"{page}?{urlencode(place, quote_via=quote)}"

"""Backfills, in the order in which they were asked for."""

from tidegate.control.services import Services
from tidegate.control.views.paging import Page, Selection
from tidegate.control.views.reading import IndexRange
from tidegate.model.backfills import Backfill
from tidegate.model.record import Index, shards


def list_backfills(
    services: Services, dag_id: str | None, selection: Selection[Backfill]
) -> Page[Backfill]:
    listing = IndexRange(
        services.store,
        Backfill,
        Index.BY_OWNER if dag_id else Index.BY_KIND,
        [Backfill.listing_of(dag_id)] if dag_id else shards("backfills"),
    )
    return listing.page(selection)

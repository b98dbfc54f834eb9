"""What needs a look across the whole stack. The reads grow with the manifest, not with history."""

from dataclasses import dataclass
from itertools import islice

from tidegate import limits
from tidegate.control.dags import Dag
from tidegate.control.services import Services
from tidegate.control.views.assets import Assets, Recency
from tidegate.control.views.dags import Dags
from tidegate.control.views.events import EventScope, EventView, events_in
from tidegate.control.views.instances import InstanceView, under_way
from tidegate.control.views.paging import Bookmark, Page, Selection
from tidegate.control.views.reading import read_each
from tidegate.control.views.runs import RunScope, runs_in
from tidegate.model.manifest import AssetSpec
from tidegate.model.runs import Run, RunState


@dataclass(frozen=True, kw_only=True)
class Overview:
    dags: list[Dag]
    # The newest first, without those that were cancelled.
    failed: list[Run]
    # The oldest first, as those are the ones that may be stuck.
    running: list[Run]
    queued: list[Run]
    waiting: list[InstanceView]
    late: list[tuple[AssetSpec, Recency]]
    quarantined: list[EventView]


def overview(services: Services, dags: Dags, most: int) -> Overview:
    def runs(state: RunState) -> list[Run]:
        listing = runs_in(services, RunScope(states=[state]))
        found = islice(listing.records(descending=state == "failed", page=most), limits.LIST_READS)
        return list(islice((run for run in found if not (run.ended and run.cancelled)), most))

    states: list[RunState] = ["failed", "running", "queued"]
    failed, running, queued = read_each(runs, states)
    watched = [asset for asset in services.catalog.deployed().manifest.assets if asset.freshness]
    recency = zip(watched, Assets(services).recency(watched), strict=True)
    held = events_in(services, EventScope(statuses=["quarantined"]))
    newest = islice(held.records(descending=True, page=most), limits.LIST_READS)
    return Overview(
        dags=dags.get_many(dags.specs(retired_too=False)),
        failed=failed,
        running=running,
        queued=queued,
        waiting=_waiting_in(services, running, most)[:most],
        late=[(asset, recent) for asset, recent in recency if recent.late],
        # An event that is held has had no run.
        quarantined=list(
            islice((EventView(e, []) for e in newest if e.status == "quarantined"), most)
        ),
    )


def waiting_tasks(services: Services, start: Bookmark) -> Page[InstanceView]:
    """Those of one page of the running runs, the oldest first."""
    selection = Selection[Run](keep=bool, start=start, limit=limits.OVERVIEW_ENTRIES, count=False)
    runs = runs_in(services, RunScope(states=["running"])).page(selection)
    return runs.showing(_waiting_in(services, runs.entries, limits.PAGE_ENTRIES))


def _waiting_in(services: Services, runs: list[Run], most_of_each: int) -> list[InstanceView]:
    begun = read_each(lambda run: under_way(services, run, most_of_each), runs)
    return [view for views in begun for view in views if _waits(view)]


def _waits(view: InstanceView) -> bool:
    return view.record.waiting_for is not None or view.record.state == "up_for_retry"

"""What other systems are told on EventBridge. Each is sent at least once."""

from typing import Any

from tidegate.control.services import Services
from tidegate.model import codec
from tidegate.model.events import AssetEvent
from tidegate.model.runs import Run

ASSET_EVENT = "Asset Event"
RUN_ENDED = "Run Ended"
ASSET_LATE = "Asset Late"

_OF_EVENT = ("id", "asset", "timestamp", "extra", "source", "partition_key", "object_version")
_OF_RUN = (
    *("dag_id", "run_id", "run_type", "state", "logical_date", "partition_key"),
    *("data_interval_start", "data_interval_end", "start_date", "end_date", "error"),
)


def announce_event(services: Services, event: AssetEvent) -> None:
    services.bus.announce(ASSET_EVENT, _fields(event, _OF_EVENT))


def announce_run(services: Services, run: Run) -> None:
    services.bus.announce(RUN_ENDED, _fields(run, _OF_RUN))


def _fields(record: object, names: tuple[str, ...]) -> dict[str, Any]:
    plain = codec.to_plain(record)
    return {name: plain[name] for name in names}

"""What a task instance leaves behind: its XComs, and for each try its arguments and a log."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from pydantic import ValidationError

from tidegate import limits
from tidegate.control.services import Services
from tidegate.control.views.instances import InstanceScope, InstanceView, list_parts
from tidegate.control.views.paging import Page, Selection
from tidegate.control.views.reading import read_each
from tidegate.errors import NotFound
from tidegate.model import codec
from tidegate.model.orders import WorkOrder, callback_log_folder, log_folder
from tidegate.model.rendered import Rendered, rendered_key
from tidegate.model.runs import Run
from tidegate.ports import Blobs

_TRIES_KEPT = 2_048
# So that a full page fits in a reply, however it is escaped.
_LISTED_BYTES = 8 * limits.KIB
# A longer line is shown as several, so that any page can hold it.
_LINE_CHARS = 64 * limits.KIB
# What a line takes in a reply besides its text.
_LINE_OVERHEAD_BYTES = 32


@dataclass(frozen=True)
class XComView:
    instance: InstanceView
    key: str


@dataclass(frozen=True, order=True)
class LogPosition:
    """The name of an object in the log's folder, and how many of its lines have been read."""

    name: str = ""
    lines: int = 0


@dataclass(frozen=True)
class LogPage:
    lines: list[str]
    # None once the try is over and its log has been read to the end.
    next: LogPosition | None


def list_xcoms(
    services: Services, scope: InstanceScope, selection: Selection[XComView]
) -> Page[XComView]:
    def xcoms(view: InstanceView) -> list[XComView]:
        return [XComView(view, key) for key in sorted(view.record.xcoms)]

    return list_parts(services, scope, selection, xcoms)


def read_xcom(services: Services, view: InstanceView, key: str) -> bytes:
    """The value, as JSON."""
    xcom = view.record.xcoms.get(key)
    if xcom is None:
        raise NotFound(f"Task {view.task.task_id!r} has no XCom {key!r} in this run.")
    return services.blobs.get(xcom.key) if xcom.key else (xcom.text or "null").encode()


def read_rendered(services: Services, view: InstanceView) -> Rendered:
    """Empty for a try that has not got that far, or was given nothing."""
    return _rendered(services.blobs, _rendered_key(view)) if view.record.start_date else Rendered()


def read_all_rendered(services: Services, views: Sequence[InstanceView]) -> list[Rendered]:
    """For a page of a list, on which large arguments are only named."""

    def read(view: InstanceView) -> Rendered:
        if not view.record.start_date:
            return Rendered()
        if ended_at := view.record.end_date:
            return _of_ended_try(services.blobs, _rendered_key(view), ended_at)  # type: ignore[arg-type]
        return _brief(read_rendered(services, view))

    return read_each(read, views)


@lru_cache(_TRIES_KEPT)
def _of_ended_try(blobs: Blobs, key: str, _ended_at: datetime) -> Rendered:
    """Whoever follows a run asks for its list again and again."""
    return _brief(_rendered(blobs, key))


def _brief(whole: Rendered) -> Rendered:
    if len(codec.encode(whole)) <= _LISTED_BYTES:
        return whole
    return Rendered(fields=dict.fromkeys(whole.fields, "… Get this instance to see it."))


def _rendered_key(view: InstanceView) -> str:
    return rendered_key(view.record.order(view.run.code, file=""))


def _rendered(blobs: Blobs, key: str) -> Rendered:
    try:
        stored = blobs.get(key)
        # User code can write there too.
        fits = len(stored) <= limits.XCOM_PART_BYTES
        return codec.decode(Rendered, stored) if fits else Rendered()
    except (NotFound, ValidationError):
        return Rendered()


def read_log(
    services: Services, view: InstanceView, try_number: int, start: LogPosition
) -> LogPage:
    record = view.record
    if not 1 <= try_number <= record.try_number:
        raise NotFound(f"Task {record.task_id!r} has no try {try_number} in this run.")
    order = WorkOrder(
        dag_id=record.dag_id,
        run_id=record.run_id,
        task_id=record.task_id,
        map_index=record.map_index,
        try_number=try_number,
        max_tries=record.max_tries,
        code=view.run.code,
        file="",
    )
    growing = try_number == record.try_number and record.state == "running"
    return _page(services, log_folder(order), start, growing=growing)


def read_callback_log(services: Services, run: Run, start: LogPosition) -> LogPage:
    return _page(services, callback_log_folder(run.dag_id, run.run_id), start, growing=False)


def _page(services: Services, folder: str, start: LogPosition, *, growing: bool) -> LogPage:
    lines: list[str] = []
    size, reached = 0, start
    for position, line in _lines(services, folder, start):
        size += len(json.dumps(line)) + _LINE_OVERHEAD_BYTES
        if size > limits.LOG_PAGE_BYTES:
            return LogPage(lines, reached)
        lines.append(line)
        reached = position
    return LogPage(lines, reached if growing else None)


def _lines(
    services: Services, folder: str, start: LogPosition
) -> Iterator[tuple[LogPosition, str]]:
    for key in services.blobs.keys(folder):
        name = key.removeprefix(folder)
        if name < start.name:
            continue
        pieces = (
            line[at : at + _LINE_CHARS]
            for line in services.blobs.get(key).decode(errors="replace").splitlines()
            for at in range(0, len(line) or 1, _LINE_CHARS)
        )
        for number, piece in enumerate(pieces, 1):
            if (position := LogPosition(name, number)) > start:
                yield position, piece

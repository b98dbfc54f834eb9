"""What a waiting task reads to learn whether its wait is over. Each read is consistent."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from tidegate.model import codec
from tidegate.model.dags import CurrentRelease
from tidegate.model.events import AssetEvent, LatestEvent
from tidegate.model.manifest import Graph, Manifest
from tidegate.model.orders import AwaitedRun
from tidegate.model.questions import Question
from tidegate.model.release import manifest_key
from tidegate.model.runs import DateClaim, Run, TaskInstance
from tidegate.model.strands import Instance
from tidegate.model.topics import Signal
from tidegate.ports import Blobs, Clock, Reader
from tidegate.runtime.context.history import History
from tidegate.scheduling.trigger_rules import Mark

# By its digest. It can be large, and a warm worker serves many looks.
_last_manifest: dict[str, Manifest] = {}


class WaitReader:
    """The `WaitContext` of one invocation."""

    def __init__(
        self,
        history: History,
        store: Reader,
        blobs: Blobs,
        clock: Clock,
        kept: dict[str, Any],
        aws: Callable[..., Any],
    ) -> None:
        self.run = history.run
        self.kept = kept
        self.aws = aws
        self._history = history
        self._store = store
        self._blobs = blobs
        self._clock = clock

    def now(self) -> datetime:
        return self._clock.now()

    def graph(self, digest: str) -> Graph:
        return self._history.graph(digest)

    def manifest(self) -> Manifest:
        release = self._store.get(CurrentRelease.at())
        return _manifest(self._blobs, release.manifest) if release else Manifest(code="", dags={})

    def signals(self, name: str, since: datetime) -> Iterator[Signal]:
        return self._store.query(Signal.named(name), after=Signal.sort_key(since))

    def latest_event(self, asset_id: int) -> AssetEvent | None:
        latest = self._store.get(LatestEvent.at(asset_id))
        return self._store.get(AssetEvent.at(latest.event_id)) if latest else None

    def question(self, task_id: str, map_index: int, try_number: int) -> Question | None:
        instance = Instance(task_id, map_index)
        return self._store.get(Question.at(self.run.dag_id, self.run.run_id, instance, try_number))

    def find_run(self, awaited: AwaitedRun) -> Run | None:
        run_id = awaited.run_id
        if awaited.logical_date:
            claim = self._store.get(DateClaim.at(awaited.dag_id, awaited.logical_date))
            run_id = claim.run_id if claim else None
        return self._history.find_run(awaited.dag_id, run_id) if run_id else None

    def task_states(self, run: Run, task_id: str) -> list[str | None]:
        board = self._history.board(run)
        instances = board.instances_of(task_id) if task_id in board.graph.positions else []
        return [self._state(run, board[each], each) for each in instances] or [None]

    def _state(self, run: Run, mark: Mark, instance: Instance) -> str | None:
        if mark.final:
            return mark.name.lower()
        if mark in (Mark.PENDING, Mark.READY):
            return None
        record = self._store.get(TaskInstance.at(run.dag_id, run.run_id, *instance))
        return record.state if record else None


def _manifest(blobs: Blobs, digest: str) -> Manifest:
    if digest not in _last_manifest:
        _last_manifest.clear()
        _last_manifest[digest] = codec.decode(Manifest, blobs.get(manifest_key(digest)))
    return _last_manifest[digest]

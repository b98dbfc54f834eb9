"""The probe's DAGs as a release."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from importlib import resources
from pathlib import Path

from tidegate.loading import load_project
from tidegate.model import codec
from tidegate.model.manifest import Placement
from tidegate.model.probes import PREFIX
from tidegate.model.release import Release, graph_key
from tidegate.settings import Settings

# Lambda's loop detection would stop a chain at about 16.
CHAIN = 20


def task_at(place: Placement) -> str:
    return f"{place.executor}-{place.profile}"


def probe_release(
    places: Sequence[Placement], bucket: str, bus: str, tick: datetime | None
) -> Release:
    given = {
        "places": [task_at(place) for place in places],
        "chain": CHAIN,
        "bucket": bucket,
        "bus": bus,
        "tick": tick and tick.isoformat(),
    }
    with tempfile.TemporaryDirectory() as project:
        (dags := Path(project, "dags")).mkdir()
        (dags / "probe.py").write_bytes((resources.files(__package__) / "dags.py").read_bytes())
        (dags / "probe.json").write_text(json.dumps(given))
        loaded = load_project(Path(project), Settings())
    assert loaded.release, loaded.errors
    return _placed(loaded.release, {task_at(place): place for place in places})


def _placed(release: Release, places: dict[str, Placement]) -> Release:
    """The stack's settings are not at hand, so the loader could not place these tasks."""
    dag_id, manifest = f"{PREFIX}executors", release.manifest
    graph = release.graph(dag_id)
    tasks = tuple(replace(task, placement=places[task.task_id]) for task in graph.tasks)
    digest = codec.digest(encoded := codec.encode(replace(graph, tasks=tasks)))
    dags = manifest.dags | {dag_id: replace(manifest.dags[dag_id], graph=digest)}
    return Release(replace(manifest, dags=dags), {**release.blobs, graph_key(digest): encoded})

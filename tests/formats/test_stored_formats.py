"""What a released version stored must open, whole, in every later one. Never edit these files."""

import json
import pkgutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

import tidegate.model
from tidegate.aws.items import item_model
from tidegate.model import codec
from tidegate.model.manifest import Graph, Manifest
from tidegate.model.record import Record

for module in pkgutil.iter_modules(tidegate.model.__path__):
    import_module(f"tidegate.model.{module.name}")

HERE = Path(__file__).parent
KINDS = {kind.KIND: kind for kind in Record.__subclasses__()}
SAMPLES = sorted(HERE.glob("items_*.jsonl"))
ITEMS = [json.loads(line) for path in SAMPLES for line in path.read_text().splitlines()]


def holds_all_of(now, stored):
    """A later version may add fields."""
    if isinstance(stored, dict):
        return all(key in now and holds_all_of(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds_all_of, now, stored))
    return now == stored


@pytest.mark.parametrize("stored", ITEMS, ids=[item["kind"] for item in ITEMS])
def test_an_item_opens_whole_and_is_still_looked_for_where_it_lies(stored):
    model = item_model("table")
    item = model()
    item.from_simple_dict(stored)
    record = item.record(KINDS[stored["kind"]])
    written = model.succeeding(replace(record, version=record.version - 1)).to_simple_dict()
    assert holds_all_of(json.loads(written.pop("body")), json.loads(stored["body"]))
    assert holds_all_of(written, {name: stored[name] for name in stored if name != "body"})


def test_every_kind_of_record_has_a_stored_sample():
    assert {item["kind"] for item in ITEMS} == set(KINDS)


def test_a_manifest_and_its_graphs_open_whole():
    stored = json.loads((HERE / "release_1.json").read_text())
    for kind, plain in [(Manifest, stored["manifest"]), *((Graph, g) for g in stored["graphs"])]:
        assert holds_all_of(codec.to_plain(codec.from_plain(kind, plain)), plain)

"""The limits on keys, names, values and files: the most works, and one more is refused."""

import pytest

from tests.support.api import Api
from tidegate import DAG, Asset, limits, task
from tidegate.errors import Invalid
from tidegate.partitions import FanOutMapper, IdentityMapper, SegmentWindow
from tidegate.partitions.resolve import route, spec_of
from tidegate.testing import Simulation

pytestmark = pytest.mark.slow

# Four bytes in UTF-8, and twelve in ASCII JSON.
WIDE = "𠮷"
RUN = "/dags/etl/dagRuns/r"
STATE = f"{RUN}/taskInstances/extract/state-store"


@pytest.fixture
def api():
    api = Api()
    api.deploy("etl")
    api.trigger(dag_run_id="r")
    return api


def test_partitions_of_an_event():
    def routes(count):
        window, same = SegmentWindow(map(str, range(count))), IdentityMapper()
        mapper = FanOutMapper(upstream_mapper=same, window=window, downstream_mapper=same)
        return route(spec_of(mapper), "key")

    assert len(routes(limits.PARTITIONS_PER_EVENT)) == 1_000
    with pytest.raises(Invalid, match="limit of 1,000"):
        routes(limits.PARTITIONS_PER_EVENT + 1)


def test_the_name_of_an_asset():
    longest = Asset(WIDE * limits.ASSET_NAME_CHARS)
    with DAG("d", schedule=longest) as dag:
        task(lambda: None, task_id="t")()
    simulation = Simulation(dag)
    simulation.emit(longest)
    assert [run.state for run in simulation.runs("d")] == ["success"]
    with pytest.raises(Invalid, match="The limit is 1,500"):
        Asset(WIDE * (limits.ASSET_NAME_CHARS + 1))


@pytest.mark.parametrize(("more", "accepted"), [(0, True), (1, False)])
def test_a_note_and_a_key_and_a_value_of_a_state_store(api, more, accepted):
    requests = [
        ("PATCH", RUN, {"note": WIDE * (limits.NOTE_CHARS + more)}),
        ("PUT", f"{STATE}/{WIDE * (limits.STATE_KEY_CHARS + more)}", {"value": 1}),
        # JSON adds the quotes.
        ("PUT", f"{STATE}/key", {"value": "x" * (limits.STATE_VALUE_BYTES - 2 + more)}),
    ]
    statuses = [api.send(*request)[0] for request in requests]
    assert statuses == ([200, 204, 204] if accepted else [422] * 3)


def test_the_folders_that_ship(tmp_path):
    source = "from tidegate import DAG, task\nwith DAG('d'): task(lambda: 1, task_id='t')()\n"
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/d.py").write_text(source)
    with (tmp_path / "dags/ballast").open("wb") as ballast:
        ballast.truncate(limits.CODE_BYTES - len(source))
        assert Simulation(tmp_path).trigger("d").state == "success"
        ballast.truncate(limits.CODE_BYTES - len(source) + 1)
        with pytest.raises(Invalid, match="the limit is 100"):
            Simulation(tmp_path)

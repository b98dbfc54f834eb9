import runpy

import pytest

from tidegate.loading.moving_dates import start_moves

HEAD = "from datetime import datetime, timedelta\nfrom tidegate import DAG\nimport pendulum\n"


@pytest.mark.parametrize(
    ("source", "moves"),
    [
        ("d = DAG('d', start_date=datetime.now() - timedelta(hours=1))", True),
        ("d = DAG('d', start_date=pendulum.today('UTC').add(days=-2))", True),
        ("DAY = pendulum.yesterday()\nd = DAG('d', default_args={'start_date': DAY})", True),
        ("d = DAG('d', start_date=datetime(2025, 1, 1), description=str(datetime.now()))", False),
        (
            "d = DAG('d', start_date=datetime(2025, 1, 1))\nDAG('e', start_date=pendulum.today())",
            False,
        ),
    ],
)
def test_a_start_date_moves_if_it_comes_from_the_clock(source, moves, tmp_path):
    (file := tmp_path / "d.py").write_text(HEAD + source)
    assert start_moves(runpy.run_path(str(file))["d"].start_date, file.read_text()) is moves

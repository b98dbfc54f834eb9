import pytest

from tidegate.scheduling.s3_keys import is_watched


@pytest.mark.parametrize(
    ("watched", "key", "expected"),
    [
        ("sales", "sales", True),
        ("sales", "sales/2026/a b+c=d.csv", True),
        ("sales", "sales_old/a.csv", False),
        ("sales", "sales/2026/", False),
        ("sales", "sales/2026_$folder$", False),
        ("", "anything", True),
        ("in/*.csv", "in/a.csv", True),
        ("in/*.csv", "in/a.csv.tmp", False),
        ("in/*.csv", "out/a.csv", False),
        ("day=*/done", "day=1/done/part-0", True),
        ("report[1].csv", "report[1].csv", True),
    ],
)
def test_which_keys_a_watcher_is_about(watched, key, expected):
    assert is_watched(watched, key) is expected

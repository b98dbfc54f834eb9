from __future__ import annotations

import collections
import typing
from typing import Annotated, TypedDict

import pytest

from tidegate import DAG, task

Counts = dict[str, int]


class Totals(TypedDict):
    rows: int


@pytest.mark.parametrize(
    ("annotation", "is_mapping"),
    [
        ("dict", True),
        ("typing.Dict[str, int]", True),
        ("collections.OrderedDict", True),
        ("Counts", True),
        ("Totals", True),
        ("'Totals'", True),
        (Annotated[Counts, "note"], True),
        (collections.Counter, True),
        (typing.Any, False),
        ("dict[str, int] | dict[int, str]", False),
        ("dict | None", False),
        ("list[dict]", False),
        ("ForTypeCheckers", False),
        ("some words", False),
        (None, False),
    ],
    ids=str,
)
def test_a_task_has_multiple_outputs_if_it_returns_a_mapping(annotation, is_mapping):
    def function(rows=None):
        return rows

    function.__annotations__ = {"rows": "ForTypeCheckers", "return": annotation}
    with DAG("d"):
        assert task(function)().operator.multiple_outputs is is_mapping

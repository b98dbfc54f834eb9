import subprocess
import sys
from dataclasses import InitVar, dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, StrEnum
from pathlib import Path
from typing import Generic, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import attrs
import pendulum
import pydantic
import pytest
from uv import find_uv_bin

from tidegate import Asset
from tidegate.errors import Invalid
from tidegate.runtime.context.serialization import dumps, loads

T = TypeVar("T")


class Size(StrEnum):
    LARGE = "large"


class Colour(Enum):
    RED = 1


@dataclass(frozen=True)
class Line:
    cents: int
    size: Size = Size.LARGE

    def __post_init__(self):
        object.__setattr__(self, "cents", self.cents * 100)


@dataclass
class Basket:
    lines: list[Line]
    discount: InitVar[int]
    total: int = field(init=False)

    def __post_init__(self, discount):
        self.total = sum(line.cents for line in self.lines) - discount


@attrs.define
class Parcel:
    _weight: int = attrs.field(converter=lambda kilos: kilos * 1000)
    colour: Colour = Colour.RED


class Order(pydantic.BaseModel, extra="allow"):
    number: int = pydantic.Field(alias="orderNumber")
    due: date
    size: Size = Size.LARGE


class Page(pydantic.BaseModel, Generic[T]):
    items: list[T]


class Link(pydantic.BaseModel):
    url: pydantic.HttpUrl


class Login(pydantic.BaseModel):
    password: pydantic.SecretStr


class Money:
    __version__ = 2

    def __init__(self, amount):
        self.amount = amount

    def __repr__(self):
        return f"Money({self.amount!r})"

    def serialize(self):
        return {"amount": self.amount}

    @staticmethod
    def deserialize(data, version):
        assert version == 2 and data["amount"] >= 0, "a debt"
        return Money(data["amount"])


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**70, 0.1, "é\ud800", float("inf")],
        datetime(2026, 1, 2, 3, 4, 5, 6),
        datetime(2026, 1, 2, tzinfo=UTC),
        datetime(2026, 11, 1, 1, 30, fold=1, tzinfo=ZoneInfo("America/New_York")),
        pendulum.datetime(2026, 1, 2, tz="Asia/Seoul"),
        pendulum.date(2026, 1, 2),
        {"day": date(2026, 1, 2), "at": time(3, 4), "for": timedelta(days=-1, microseconds=1)},
        (Decimal("1.10"), {1}, frozenset({(2, 3)}), b"\xff", UUID(int=1)),
        {1: "a", (2, 3): "b"},
        {"__type__": "decimal", "value": "1"},
        [1 + 2j, pendulum.timezone("Asia/Seoul"), Colour.RED, Asset("s3://a/b", extra={"a": 1})],
        Basket([Line(1), Line(2)], discount=5),
        Parcel(2),
        Order(orderNumber=4, due=date(2026, 5, 1), note="an extra"),
        Page(items=[Order(orderNumber=1, due=date(2026, 5, 1))]),
        Link(url="https://example.com/a"),
        Money(Decimal("1.10")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_comes_back_as_it_was(value):
    assert repr(loads(dumps(value))) == repr(value)


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(Invalid, match="contains itself"):
        dumps(loop)


def test_a_member_that_is_text_is_passed_on_as_text():
    assert dumps([Size.LARGE]) == '["large"]'


def test_a_generic_model_comes_back_equal():
    assert loads(dumps(Page[int](items=[1]))) == Page[int](items=[1])


def local_instance():
    @dataclass
    class Local:
        number: int

    return Local(1)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (local_instance(), "Define it at the top level"),
        (Money(-1), "could not be read back: AssertionError: a debt"),
        (Login(password="hunter2"), "SecretStr cannot be stored"),
        ([10**5000], "could not be read back"),
    ],
    ids=["local class", "deserialize fails", "secret", "long number"],
)
def test_a_value_that_could_not_be_read_back_is_refused(value, reason):
    with pytest.raises(Invalid, match=reason):
        dumps(value)


@pytest.mark.parametrize("name", ["gone:Line", "subprocess:Popen"])
def test_a_reader_that_has_no_such_class_gets_the_fields(name):
    found = loads(dumps(Line(1)).replace(f"{__name__}:Line", name))
    assert (found.cents, found) == (100, {"cents": 100, "size": Size.LARGE})


def test_a_reader_without_numpy_gets_a_plain_number():
    assert loads('{"__type__":"number","value":[7,"int64"]}') == 7


@pytest.mark.slow
@pytest.mark.parametrize("packages", [["pandas<3"], ["pandas>=3", "pyarrow"]], ids=" ".join)
def test_values_of_numpy_and_pandas_come_back_equal(tmp_path, packages):
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", tmp_path]
    subprocess.run([*install, *packages], check=True)
    program = Path(__file__).with_name("array_values.py")
    subprocess.run([sys.executable, program, tmp_path], check=True)

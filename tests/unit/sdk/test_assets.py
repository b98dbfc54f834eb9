import pytest

from tidegate import Asset, AssetAll, AssetWatcher, Dataset, S3ObjectTrigger, bucket
from tidegate.errors import Invalid, NotFound


@pytest.mark.parametrize(
    ("given", "uri"),
    [
        ("orders", "orders"),
        ("my orders/", "my orders/"),
        ("S3://b/x//", "s3://b/x"),
        ("s3://b", "s3://b/"),
        ("s3://b/in/day?#1.csv", "s3://b/in/day?#1.csv"),
        ("postgres://me@Host:5432/db/t/?b=2&a=1&c=#top", "postgres://me@Host:5432/db/t?a=1&b=2"),
        ("https://host:8443/users/me@example.com", "https://host:8443/users/me@example.com"),
        ("file:///data/x.csv", "file:///data/x.csv"),
        ("x-own://Thing/", "x-own://Thing/"),
    ],
)
def test_a_uri_has_one_spelling(given, uri):
    assert Asset(given).uri == uri
    assert Asset(uri).uri == uri


def test_a_trailing_slash_makes_no_second_asset():
    one, other = Asset("s3://b/x/"), Dataset(uri="s3://b/x")
    assert one == other
    assert one.name == other.name


@pytest.mark.parametrize(
    "uri",
    [
        "postgres://me:hunter2@host/db",
        "postgres://me:hun/ter2@host/db",
        "https://host/x?access_token=hunter2",
        "s3://b/x?X-Amz-Signature=hunter2",
    ],
)
def test_credentials_are_refused_without_being_repeated(uri):
    with pytest.raises(Invalid, match="password or token") as refusal:
        Asset("orders", uri)
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize("name", [None, "", "  ", "self", "airflow://x", "s3:///key", "x" * 1501])
def test_a_bad_name_is_refused(name):
    with pytest.raises(Invalid):
        Asset(name)


def test_watching_needs_an_s3_location():
    assert Asset("s3://b/in/", watch=True).watchers[0].trigger == S3ObjectTrigger("b", "in")
    with pytest.raises(Invalid, match="needs an s3:// URI"):
        Asset("orders", watch=True)
    with pytest.raises(Invalid, match="S3ObjectTrigger"):
        AssetWatcher(name="w", trigger=object())


def test_conditions_nest_and_a_chain_stays_flat():
    a, b, c, d = map(Asset, "abcd")
    condition = a & b & (c | d)
    assert isinstance(condition, AssetAll)
    assert condition.objects[:2] == [a, b]
    assert condition.objects[2].objects == [c, d]


def test_the_word_and_is_not_taken_for_a_condition():
    with pytest.raises(Invalid, match="& or"):
        _ = Asset("a") and Asset("b")


def test_an_asset_keeps_the_short_name_of_a_created_bucket(monkeypatch):
    monkeypatch.setenv("TIDEGATE_BUCKETS", '{"sales": "stack-sales-1a2b"}')
    assert bucket("sales") == "stack-sales-1a2b"
    assert Asset(f"s3://{bucket('sales')}/x").uri == "s3://sales/x"
    with pytest.raises(NotFound, match="Add it to buckets"):
        bucket("other")

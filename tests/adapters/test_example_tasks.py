import io
from pathlib import Path

import boto3
import pytest
from moto import mock_aws

from tests.support.bench import NOON, Bench
from tidegate.loading import load_project
from tidegate.settings import load_settings

EXAMPLE = Path(__file__).parents[2] / "examples"
BUCKET = "stack-sales-1a2b"


@pytest.fixture(scope="module")
def release():
    result = load_project(EXAMPLE, load_settings(EXAMPLE))
    assert (result.errors, result.warnings) == ((), ())
    return result.release


@pytest.fixture(scope="module")
def s3():
    with mock_aws():
        client = boto3.client("s3", region_name="us-east-1")
        client.create_bucket(Bucket=BUCKET)
        yield client


@pytest.fixture
def bench(release, monkeypatch):
    monkeypatch.setenv("TIDEGATE_BUCKETS", f'{{"sales": "{BUCKET}"}}')
    # With a terminal, tasks run in this process, where moto keeps its objects.
    return Bench(release, terminal=io.StringIO())


def upload(bench, s3, content):
    s3.put_object(Bucket=BUCKET, Key="incoming/sales.csv", Body=content)
    extra = {"from_trigger": True, "payload": {"key": "incoming/sales.csv"}}
    return bench.run_dag("clean_sales", [("incoming_sales", {"extra": extra})])


def read(s3, key):
    return s3.get_object(Bucket=BUCKET, Key=key)["Body"].read().decode()


def test_an_upload_and_the_days_rates_give_the_report(bench, s3):
    assert upload(bench, s3, (EXAMPLE / "data/sales.csv").read_bytes()).state == "success"
    assert bench.run_dag("exchange_rates", logical_date=NOON).state == "success"
    assert bench.run_dag("sales_report").state == "success"
    assert read(s3, "reports/sales_by_region.csv").splitlines() == [
        "region,total_eur",
        "Americas,900.00",
        "Asia,750.00",
        "Europe,1500.00",
    ]


def test_a_file_from_a_spreadsheet_gives_the_same_as_a_clean_one(bench, s3):
    upload(bench, s3, b"date,region,amount,currency\n2026-01-05,Europe,12.50,EUR\n")
    clean = read(s3, "clean/sales.csv.json")
    saved = "\ufeff Date ;Region; AMOUNT;Currency\r\n\r\n2026-01-05; europe ;12,50;eur\r\n;;;\r\n"
    assert upload(bench, s3, saved.encode()).state == "success"
    assert read(s3, "clean/sales.csv.json") == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((EXAMPLE / "data/bad_sales.csv").read_bytes(), "line 3: the amount 'twelve'"),
        (b"", "line 1: the header lacks date"),
        ("date,region\n1,Zürich".encode("cp1252"), "save it as CSV UTF-8"),
    ],
    ids=["value", "empty", "encoding"],
)
def test_a_bad_file_fails_for_good_and_names_the_cause(bench, s3, content, message):
    outcome = upload(bench, s3, content)
    assert (outcome.state, outcome.retry, outcome.events) == ("failed", False, ())
    assert message in outcome.error

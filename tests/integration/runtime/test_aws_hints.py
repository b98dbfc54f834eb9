import io
import tomllib

import boto3
import pytest
from botocore.stub import Stubber

from tidegate.runtime.process.aws_hints import add_aws_hint
from tidegate.runtime.process.tracebacks import one_line
from tidegate.sdk.buckets import BUCKETS_VARIABLE


@pytest.fixture(scope="module")
def s3():
    return boto3.Session().client("s3")


@pytest.fixture
def told(s3, monkeypatch):
    """What a task is told when S3 answers its call with this code."""
    monkeypatch.setenv(BUCKETS_VARIABLE, '{"sales": "shop-sales-123"}')

    def run(operation, code, call):
        with Stubber(s3) as stub, pytest.raises(Exception, match=code) as raised:
            stub.add_client_error(operation, code, http_status_code=403)
            call()
        add_aws_hint(raised.value, lambda: "etl")
        return one_line(raised.value)

    return run


@pytest.mark.parametrize(("operation", "code"), [("get", "AccessDenied"), ("head", "403")])
def test_a_denied_read_names_the_object_and_inlets(s3, told, operation, code):
    call = getattr(s3, name := f"{operation}_object")
    said = told(name, code, lambda: call(Bucket="lake", Key="a/b.csv"))
    assert "may not read s3://lake/a/b.csv. Name that place in its inlets=" in said


def test_a_denied_upload_names_the_object_and_outlets(s3, told):
    said = told("put_object", "AccessDenied", lambda: s3.upload_fileobj(io.BytesIO(), "lake", "c"))
    assert "may not write s3://lake/c. Name that place in its outlets=" in said


@pytest.mark.parametrize("code", ["NoSuchBucket", "AccessDenied"])
def test_a_short_name_given_to_s3_points_to_the_real_one(s3, told, code):
    said = told("get_object", code, lambda: s3.get_object(Bucket="sales", Key="a"))
    assert said.endswith("tidegate.bucket('sales').")


def test_another_error_of_s3_gets_no_hint(s3, told):
    said = told("get_object", "NoSuchKey", lambda: s3.get_object(Bucket="lake", Key="a"))
    assert said.endswith("GetObject operation:")


def statement_in(error):
    add_aws_hint(error, lambda: "etl")
    [statement] = tomllib.loads(error.__notes__[0].partition("\n")[2])["profiles"]["etl"][
        "statements"
    ]
    return statement


def test_a_refusal_that_a_provider_passes_on_as_text_gives_the_statement_to_add():
    job = "arn:aws:glue:us-east-1:123456789012:job/clean"
    error = RuntimeError(
        f"User: worker is not authorized to perform: glue:StartJobRun on resource: {job} because no"
    )
    assert statement_in(error) == {"actions": ["glue:StartJobRun"], "resources": [job]}


def test_a_refusal_that_names_no_action_gives_that_of_the_call(s3):
    with Stubber(s3) as stub, pytest.raises(Exception, match="AccessDenied") as raised:
        stub.add_client_error("list_objects_v2", "AccessDenied")
        s3.list_objects_v2(Bucket="lake")
    statement = {"actions": ["s3:ListBucket"], "resources": ["arn:aws:s3:::lake"]}
    assert statement_in(raised.value) == statement

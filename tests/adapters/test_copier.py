import boto3
import pytest

from tidegate_functions.copier import copy_packages


@pytest.fixture
def deploy(aws):
    s3 = boto3.client("s3")
    for bucket in ("assets", "stack"):
        s3.create_bucket(Bucket=bucket)
    for name in "abc":
        s3.put_object(Bucket="assets", Key=f"asset-{name}", Body=name)

    def properties(names):
        return {"Bucket": "assets", "Files": [{"Name": n, "Key": f"asset-{n}"} for n in names]}

    def run(kind, names, earlier=None):
        request = {"RequestType": kind, "ResourceProperties": properties(names)}
        if earlier:
            request["OldResourceProperties"] = properties(earlier)
        copy_packages(request, "stack")
        keys = [each["Key"] for each in s3.list_objects_v2(Bucket="stack")["Contents"]]
        return {key: s3.get_object(Bucket="stack", Key=key)["Body"].read() for key in keys}

    return run


def stored(names):
    return {f"releases/packages/{name}": name.encode() for name in names}


def test_the_packages_of_the_deploy_before_stay_and_older_ones_go(deploy):
    assert deploy("Create", "a") == stored("a")
    assert deploy("Update", "b", earlier="a") == stored("ab")
    assert deploy("Update", "c", earlier="b") == stored("bc")


def test_a_rollback_finds_its_packages_and_a_delete_leaves_them_to_the_bucket(deploy):
    deploy("Create", "a")
    deploy("Update", "b", earlier="a")
    assert deploy("Update", "a", earlier="b") == stored("ab")
    assert deploy("Delete", "a") == stored("ab")

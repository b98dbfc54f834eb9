import boto3
import pytest

from tests.support.waiting_room import NOON, Room, running
from tidegate import DAG, Asset
from tidegate.control.assets.watchers import WrittenObject, object_written
from tidegate.sensors import AwsSensor, S3KeySensor


@pytest.fixture
def s3(aws):
    client = boto3.client("s3")
    client.create_bucket(Bucket="lake")
    return client


@pytest.mark.parametrize(
    "arguments",
    [
        {"bucket_key": "in/{{ ds }}.csv"},
        {"bucket_key": ["in/*.csv", "in/2026*"], "wildcard_match": True},
        {"bucket_key": r"in/[\d-]+\.csv$", "use_regex": True},
        {"bucket_key": "in/*", "wildcard_match": True, "check_fn": lambda files: len(files) == 2},
    ],
)
def test_an_upload_to_a_watched_bucket_wakes_the_sensor_for_its_key(s3, arguments):
    with DAG("d", schedule=Asset("s3://lake/raw/", watch=True)) as dag:
        S3KeySensor(task_id="t", bucket_name="lake", **arguments)
    s3.put_object(Bucket="lake", Key="in/2026-01-02.csv.part")
    room = Room(dag).start(logical_date=NOON).after(hours=1)
    assert room.task().state == "deferred"
    s3.put_object(Bucket="lake", Key="in/2026-01-02.csv")
    object_written(room.services, WrittenObject(bucket="lake", key="in/2026-01-02.csv"))
    assert (room.task().state, room.moments()) == ("success", [0, 3600])


def test_in_any_other_bucket_it_polls_and_says_so(s3):
    room = running(S3KeySensor, bucket_key="s3://lake/flag")
    assert "by polling" in room.task().waiting_for
    s3.put_object(Bucket="lake", Key="flag")
    assert room.after(minutes=1).task().state == "success"


@pytest.mark.parametrize(
    ("arguments", "state"),
    [
        ({"waiter": "object_exists", "arguments": {"Bucket": "lake", "Key": "flag"}}, "success"),
        ({"call": "list_objects_v2", "query": "KeyCount", "success": 1}, "success"),
        ({"call": "list_objects_v2", "query": "KeyCount", "success": 2, "failure": [1]}, "failed"),
    ],
)
def test_a_call_or_a_waiter_is_polled_until_it_ends(s3, arguments, state):
    room = running(
        AwsSensor, service="s3", retries=1, **{"arguments": {"Bucket": "lake"}} | arguments
    )
    assert room.task().state == "up_for_reschedule"
    s3.put_object(Bucket="lake", Key="flag")
    assert room.after(minutes=1).task().state == state

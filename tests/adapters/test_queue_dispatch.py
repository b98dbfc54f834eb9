import json
import urllib.request
from urllib.error import HTTPError

import boto3
import pytest

from tidegate.aws.workers import AwsWorkers, queue_name
from tidegate.executors.bootstrap import credentials
from tidegate.model.manifest import Placement
from tidegate_cli.client.aws import Aws
from tidegate_cli.serving.roles import as_role


def test_a_repeated_dispatch_queues_one_message_and_no_try_waits_for_another(aws):
    sqs = boto3.client("sqs")
    queue = sqs.create_queue(QueueName=queue_name("shop-", "gpu"), Attributes={"FifoQueue": "true"})
    workers = AwsWorkers("shop-", None, boto3.client)
    for name in ("one", "one", "two"):
        workers.dispatch(Placement(executor="queue", profile="gpu"), {"id": name}, "token", name)
    replies = [sqs.receive_message(QueueUrl=queue["QueueUrl"]) for _ in range(3)]
    assert [
        json.loads(each["Body"]) for reply in replies for each in reply.get("Messages", [])
    ] == [{"order": {"id": name}, "token": "token"} for name in ("one", "two")]


def test_a_role_is_lent_in_place_of_the_machines_keys_and_only_with_the_token(aws):
    machine = {"AWS_ACCESS_KEY_ID": "machine", "AWS_PROFILE": "machine", "LANG": "C"}
    with as_role(Aws(boto3.Session()), "arn:aws:iam::123456789012:role/gpu", machine) as lent:
        keys = credentials(lent)
        unproxied = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(HTTPError, match="403") as refusal:
            unproxied.open(lent["AWS_CONTAINER_CREDENTIALS_FULL_URI"])
        refusal.value.close()
    assert machine.keys() & lent.keys() == {"LANG"}
    sts = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["Token"]).client("sts")
    assert ":assumed-role/gpu/" in sts.get_caller_identity()["Arn"]

"""What `cdk bootstrap` and `cdk deploy` do, as a few calls to an emulator."""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from botocore.exceptions import ClientError

from tidegate.errors import Refused
from tidegate.model import codec
from tidegate.model.release import Release
from tidegate_cli.client.aws import LOCAL_REGION, Aws, DeployedStack
from tidegate_cli.local.adjustments import bus_name
from tidegate_cli.local.assembly import Assembly
from tidegate_infra.shape import Shape

_BOOTSTRAP_PARAMETER = "/cdk-bootstrap/hnb659fds/version"
_BOOTSTRAP_VERSION = "30"


def deploy(
    aws: Aws,
    assembly: Assembly,
    template: dict[str, Any],
    release: Release,
    links: Mapping[str, bytes],
) -> DeployedStack:
    """Create or update the stack. Either way, `release` is the registered one afterwards.

    `links` are uploaded in place of the assets that have their keys.
    """
    replaced = {**links, assembly.release_key: release.pack()}
    request = {
        "StackName": assembly.stack,
        "TemplateURL": _publish(aws, assembly, json.dumps(template).encode(), replaced),
        "Capabilities": ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"],
    }
    cloudformation = aws.client("cloudformation")
    if aws.describe_stack(assembly.stack) is None:
        cloudformation.create_stack(**request)
        return _settled(aws, assembly.stack)
    try:
        cloudformation.update_stack(**request)
    except ClientError as error:
        if "No updates" not in str(error):
            raise
    stack = _settled(aws, assembly.stack)
    # CloudFormation leaves the registration alone if its properties are the same.
    register(aws, stack, release)
    return stack


def register(aws: Aws, stack: DeployedStack, release: Release) -> None:
    packed = release.pack()
    where = {
        "Bucket": stack.outputs["Bucket"],
        "Key": f"releases/uploads/{codec.digest(packed)}.zip",
    }
    aws.client("s3").put_object(**where, Body=packed)
    aws.invoke(stack.outputs["RegistrarFunction"], where)


def create_surroundings(aws: Aws, shape: Shape) -> None:
    """The buckets, buses and queues that the stack expects to find in the account."""
    named = {*shape.watched, *shape.readable, *shape.writable}
    create_buckets(aws, named - set(shape.settings.buckets))
    events = aws.client("events")
    buses = {bus_name(pattern.bus) for pattern in shape.patterns} - {"default"}
    for bus in sorted(buses):
        with suppress(events.exceptions.ResourceAlreadyExistsException):
            events.create_event_bus(Name=bus)
    for name in shape.queues:
        attributes = {"FifoQueue": "true"} if name.endswith(".fifo") else {}
        aws.client("sqs").create_queue(QueueName=name, Attributes=attributes)


def create_buckets(aws: Aws, names: Iterable[str]) -> None:
    """A bucket that is already there stays as it is."""
    s3 = aws.client("s3")
    existing = {bucket["Name"] for bucket in s3.list_buckets()["Buckets"]}
    for name in sorted(set(names) - existing):
        s3.create_bucket(Bucket=name)


def _publish(aws: Aws, assembly: Assembly, template: bytes, replaced: Mapping[str, bytes]) -> str:
    """Upload the assets, and return the template's address."""
    s3, ssm = aws.client("s3"), aws.client("ssm")
    ssm.put_parameter(
        Name=_BOOTSTRAP_PARAMETER, Value=_BOOTSTRAP_VERSION, Type="String", Overwrite=True
    )
    account = aws.client("sts").get_caller_identity()["Account"]
    addresses = {}
    for file, destination in assembly.assets:
        bucket = destination["bucketName"].replace("${AWS::AccountId}", account)
        bucket, key = bucket.replace("${AWS::Region}", LOCAL_REGION), destination["objectKey"]
        create_buckets(aws, [bucket])
        if file == assembly.template_file:
            content = template
        else:
            content = replaced.get(key) or file.read_bytes()
        s3.put_object(Bucket=bucket, Key=key, Body=content)
        addresses[file] = f"{s3.meta.endpoint_url}/{bucket}/{key}"
    return addresses[assembly.template_file]


def _settled(aws: Aws, name: str) -> DeployedStack:
    while (status := _status(aws, name)).endswith("_IN_PROGRESS"):
        time.sleep(0.1)
    if status in ("CREATE_COMPLETE", "UPDATE_COMPLETE"):
        return aws.stack(name)
    events = aws.client("cloudformation").describe_stack_events(StackName=name)["StackEvents"]
    raise Refused(f"The stack did not deploy ({status}): {_latest_failure(events)}")


def _status(aws: Aws, name: str) -> str:
    described = aws.describe_stack(name)
    return str(described["StackStatus"]) if described else "DELETE_COMPLETE"


def _latest_failure(events: list[dict[str, Any]]) -> str:
    for event in events:
        if event["ResourceStatus"] in ("CREATE_FAILED", "UPDATE_FAILED"):
            return f"{event['LogicalResourceId']}: {event.get('ResourceStatusReason')}"
    return "no resource says why."

"""Whether a project can be deployed to an account. Nothing here changes anything."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from botocore.exceptions import (
    ClientError,
    EndpointConnectionError,
    InvalidRegionError,
    NoRegionError,
)

from tidegate.errors import Refused
from tidegate.model.release import Release
from tidegate_cli import prerequisites
from tidegate_cli.account import quotas
from tidegate_cli.account.findings import AWS_ERRORS, Finding, code_of, failed, made, ok, stopped_by
from tidegate_cli.account.surroundings import Surroundings
from tidegate_cli.client.aws import Aws
from tidegate_infra.shape import Shape

_Check = tuple[str, Callable[[], Finding]]

_QUALIFIER = "hnb659fds"
# What the CDK's templates ask of the bootstrap stack.
_BOOTSTRAP_VERSION = 6
_BOOTSTRAP = "Run `npx cdk bootstrap`."
_STUCK = {
    "UPDATE_ROLLBACK_FAILED": "Mend what its events name, and run `npx cdk rollback`.",
    "UPDATE_FAILED": "Run `npx cdk rollback`.",
    "ROLLBACK_FAILED": "Mend what its events name, and run `npx cdk destroy`.",
    "DELETE_FAILED": "Mend what its events name, and run `npx cdk destroy`.",
}


def examine(
    connect: Callable[[], Aws], project: Path, shape: Shape, release: Release
) -> Iterator[Finding]:
    try:
        aws = connect()
        if not (region := aws.session.region_name):
            raise NoRegionError
        identity = aws.client("sts").get_caller_identity()
    except (NoRegionError, InvalidRegionError, EndpointConnectionError) as error:
        remedy = "Set AWS_REGION to a name such as eu-west-1, and see that you are online."
        yield from stopped_by("region", failed(str(error), remedy))
        return
    except AWS_ERRORS as error:
        remedy = "Log in, as with `aws sso login`, and name that profile in AWS_PROFILE."
        yield from stopped_by("credentials", failed(str(error), remedy))
        return
    yield ok(f"They are those of {identity['Arn']}.").of("credentials")
    yield ok(f"The stack goes to {region}.").of("region")
    around = Surroundings(aws, identity["Account"])
    yield made("bootstrap", partial(_bootstrap, around, _qualifier(project)))
    yield made(f"stack {shape.settings.stack}", partial(_stack, aws, shape.settings.stack))
    for name, look in (*_quotas(aws, shape, release), *_named(around, shape)):
        yield made(name, look)


def node() -> Finding:
    try:
        prerequisites.require_node()
    except Refused as refusal:
        return failed(str(refusal), "Install it from nodejs.org.").of("Node.js")
    return ok("The CDK can run on it.").of("Node.js")


def _quotas(aws: Aws, shape: Shape, release: Release) -> Iterator[_Check]:
    settings = shape.settings
    yield "Lambda concurrency", partial(quotas.lambda_concurrency, aws, settings.max_workers)
    yield "Lambda memory", partial(quotas.lambda_memory, aws, settings)
    if largest := quotas.largest_container(settings, release):
        yield "Fargate quota", partial(quotas.fargate_vcpus, aws, largest)


def _named(around: Surroundings, shape: Shape) -> Iterator[_Check]:
    settings = shape.settings
    for name in sorted({*shape.watched, *shape.readable, *shape.writable} - {*settings.buckets}):
        look = around.watched_bucket if name in shape.watched else around.used_bucket
        yield f"bucket {name}", partial(look, name)
    for bus in sorted({pattern.bus for pattern in shape.patterns} - {"default"}):
        yield f"bus {bus}", partial(around.bus, bus)
    for queue in shape.queues:
        yield f"queue {queue}", partial(around.queue, queue)
    if settings.alert_topic:
        yield "alert topic", partial(around.topic, settings.alert_topic)
    for name, profile in settings.profiles.items():
        has_function = name in settings.functions
        if profile.subnets and (has_function or name in shape.profiles_on("container")):
            yield f"subnets of {name}", partial(around.network, profile, has_function=has_function)


def _qualifier(project: Path) -> str:
    try:
        context = json.loads((project / "cdk.json").read_bytes())["context"]
        return str(context["@aws-cdk/core:bootstrapQualifier"])
    except (OSError, ValueError, KeyError, TypeError):
        return _QUALIFIER


def _bootstrap(around: Surroundings, qualifier: str) -> Finding:
    aws = around.aws
    ssm, region = aws.client("ssm"), aws.session.region_name
    try:
        reply = ssm.get_parameter(Name=f"/cdk-bootstrap/{qualifier}/version")
    except ssm.exceptions.ParameterNotFound:
        return failed(f"The account is not bootstrapped for the CDK in {region}.", _BOOTSTRAP)
    version = reply["Parameter"]["Value"]
    if not version.isdigit() or int(version) < _BOOTSTRAP_VERSION:
        return failed(f"Its version is {version}, and {_BOOTSTRAP_VERSION} is needed.", _BOOTSTRAP)
    bucket = f"cdk-{qualifier}-assets-{around.account}-{region}"
    try:
        aws.client("s3").head_bucket(Bucket=bucket)
    except ClientError as error:
        # The CDK goes there with a role of its own, so a refusal is no fault.
        if code_of(error) in ("404", "NoSuchBucket"):
            remedy = "Delete the stack CDKToolkit, and run `npx cdk bootstrap`."
            return failed(f"Its bucket {bucket} is gone.", remedy)
    return ok(f"Its version is {version}.")


def _stack(aws: Aws, name: str) -> Finding:
    described = aws.describe_stack(name)
    status = described["StackStatus"] if described else "DELETE_COMPLETE"
    if status in ("DELETE_COMPLETE", "ROLLBACK_COMPLETE", "REVIEW_IN_PROGRESS"):
        return ok("A deploy will create it.")
    if status in _STUCK:
        return failed(f"It is in {status}.", _STUCK[status])
    if status.endswith("_IN_PROGRESS"):
        return failed(f"It is in {status}.", "Wait until that has ended.")
    return ok("A deploy will update it.")

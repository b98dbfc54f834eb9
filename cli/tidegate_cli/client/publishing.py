"""Reaching the API for what an asset's `publishers` guard, in local mode as any role."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tidegate.errors import Refused
from tidegate_cli.client import connect
from tidegate_cli.client.api import Api
from tidegate_cli.terminal.inputs import BadArgument

if TYPE_CHECKING:
    from tidegate_cli.client.target import Target

AsRole = Annotated[
    str | None,
    typer.Option(
        "--as-role",
        metavar="NAME",
        help="In local mode, call as an IAM role of this name, to try an asset's publishers.",
    ),
]

_LOCAL_ROOT = "arn:aws:iam::000000000000:root"


@contextmanager
def to_api(project: Path, stack: str | None, role: str | None) -> Iterator[Api]:
    if role is not None and stack is not None:
        raise BadArgument("--as-role is for local mode. With --stack, set AWS_PROFILE instead.")
    if role is not None:
        with connect.to_stack(project, None) as target:
            yield _as_role(target, role)
        return
    with connect.to_api(project, stack) as api:
        try:
            yield api
        except Refused as error:
            if stack is None and str(error).startswith(_LOCAL_ROOT):
                raise Refused(f"{error} In local mode, --as-role NAME calls as a role.") from None
            raise


def _as_role(target: "Target", name: str) -> Api:
    """The role is made in the emulator, and its session signs requests to the stack's gateway."""
    import boto3

    from tidegate_cli.client.aws import LOCAL_REGION
    from tidegate_cli.client.gateway import Gateway, reachable_url

    iam, sts = target.aws.client("iam"), target.aws.client("sts")
    trust = _allowing(Action="sts:AssumeRole", Principal={"AWS": _LOCAL_ROOT})
    with suppress(iam.exceptions.EntityAlreadyExistsException):
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)
    invoke = _allowing(Action="execute-api:Invoke", Resource="*")
    iam.put_role_policy(RoleName=name, PolicyName="call-tidegate", PolicyDocument=invoke)
    arn = iam.get_role(RoleName=name)["Role"]["Arn"]
    keys = sts.assume_role(RoleArn=arn, RoleSessionName="tidegate")["Credentials"]
    session = boto3.Session(
        keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"], LOCAL_REGION
    )
    url = reachable_url(target.stack.outputs["ApiUrl"], iam.meta.endpoint_url)
    return Api(Gateway(url, session))


def _allowing(**statement: object) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})

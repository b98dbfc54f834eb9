"""The command line's door to AWS, or to an emulator of it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import boto3
import botocore.session
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, NoRegionError

from tidegate import limits
from tidegate.errors import NotFound, Refused
from tidegate_infra.outputs import read_outputs

LOCAL_REGION = "us-east-1"
LOCAL_KEY = "test"


@dataclass(frozen=True)
class DeployedStack:
    name: str
    outputs: dict[str, str]

    @property
    def buckets(self) -> dict[str, str]:
        """The real names of the buckets that the stack created, by their short names."""
        names: dict[str, str] = json.loads(self.outputs.get("Buckets", "{}"))
        return names

    def real_bucket(self, name: str) -> str:
        return self.buckets.get(name, name)


class Aws:
    def __init__(self, session: Any, **client_options: Any) -> None:
        self.session = session
        self._client_options = client_options
        self._clients: dict[str, Any] = {}

    @classmethod
    def of_user(cls) -> "Aws":
        """The account that the user's profile or environment names."""
        # The CDK and the AWS CLI read AWS_REGION. boto3 does not.
        return cls(boto3.Session(region_name=os.environ.get("AWS_REGION")))

    @classmethod
    def emulated(cls, endpoint_url: str) -> "Aws":
        """Reads neither the user's profile nor their credentials."""
        no_file = (None, None, os.devnull, None)
        unconfigured = botocore.session.Session(
            {"profile": (None,) * 4, "config_file": no_file, "credentials_file": no_file}
        )
        session = boto3.Session(
            LOCAL_KEY, LOCAL_KEY, region_name=LOCAL_REGION, botocore_session=unconfigured
        )
        config = Config(
            proxies={},
            retries={"mode": "standard", "total_max_attempts": 2},
            read_timeout=limits.LAMBDA_SECONDS,
            s3={"addressing_style": "path"},
        )
        return cls(session, endpoint_url=endpoint_url, config=config)

    def client(self, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self.session.client(service, **self._client_options)
        return self._clients[service]

    def describe_stack(self, name: str) -> dict[str, Any] | None:
        try:
            stacks = self.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
        except ClientError as error:
            if "does not exist" in str(error):
                return None
            raise
        described: dict[str, Any] = stacks[0]
        return described

    def stack(self, name: str) -> DeployedStack:
        described = self.describe_stack(name)
        if described is None:
            raise NotFound(
                f"There is no stack named {name!r} in {self.session.region_name}: "
                "check AWS_REGION and AWS_PROFILE, or deploy it with `npx cdk deploy`."
            )
        outputs = read_outputs(described.get("Outputs", []))
        if not outputs:
            raise Refused(f"{name!r} is not a Tidegate stack, or has not finished deploying.")
        return DeployedStack(name, outputs)

    def invoke(self, function: str, payload: object) -> Any:
        reply = self.client("lambda").invoke(FunctionName=function, Payload=json.dumps(payload))
        answer = json.loads(reply["Payload"].read() or "null")
        if "FunctionError" in reply:
            raise Refused(f"{function} failed: {answer.get('errorMessage', answer)}")
        return answer


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn what boto3 raises into a sentence."""
    try:
        yield
    except NoCredentialsError:
        raise Refused("There are no AWS credentials: log in, or set AWS_PROFILE.") from None
    except NoRegionError:
        raise Refused("No AWS region is set: set AWS_REGION, or one in your profile.") from None
    except (BotoCoreError, Boto3Error, ClientError) as error:
        raise Refused(str(error)) from None

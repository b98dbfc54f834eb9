"""The stack that a command talks to: the project's running `tidegate dev`, or a deployed one."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tidegate.errors import Invalid, NotFound, TidegateError
from tidegate.scheduling.s3_keys import is_watched
from tidegate_cli.client.api import Api
from tidegate_cli.client.aws import Aws, DeployedStack
from tidegate_cli.client.gateway import Gateway

if TYPE_CHECKING:
    from tidegate_cli.client.presence import Dev


@dataclass(frozen=True)
class Target:
    aws: Aws
    stack: DeployedStack
    api: Api

    @classmethod
    def local(cls, dev: "Dev") -> "Target":
        aws = Aws.emulated(dev.aws_endpoint_url)
        return cls(aws, aws.stack(dev.stack), Api(Gateway(dev.api_url)))

    @classmethod
    def deployed(cls, aws: Aws, name: str) -> "Target":
        stack = aws.stack(name)
        return cls(aws, stack, Api(Gateway.of_stack(aws, stack)))

    def upload(self, file: Path, bucket: str, key: str) -> str:
        """Returns the object's address, with the bucket's real name."""
        real = self.stack.real_bucket(bucket)
        try:
            self.aws.client("s3").upload_file(str(file), real, key)
        except OSError as error:
            raise Invalid(f"{file} cannot be read: {error.strerror}.") from None
        except Exception as error:
            # The transfer manager keeps only the text of S3's error.
            if "NoSuchBucket" not in str(error):
                raise
            own = ", ".join(sorted(self.stack.buckets))
            hint = f"; the stack's own are: {own}" if own else ""
            raise NotFound(f"There is no bucket named {bucket!r}{hint}.") from None
        return f"s3://{real}/{key}"

    def assets_watching(self, bucket: str, key: str) -> list[str] | None:
        """Their names. None if the API does not say: whoever may upload need not have its use."""
        try:
            assets = self.api.entries("/assets", "assets")
        except TidegateError:
            return None
        real = self.stack.real_bucket
        return [
            asset["name"]
            for asset in assets
            if any(
                real(watcher["bucket"]) == real(bucket) and is_watched(watcher["key"], key)
                for watcher in asset["watchers"]
                if watcher["kind"] == "s3"
            )
        ]

"""The stack that a command talks to: the project's running `tidegate dev`, or a deployed one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tidegate.errors import Invalid, NotFound
from tidegate_cli import output
from tidegate_cli.api import Api
from tidegate_cli.aws import Aws, DeployedStack, plain_errors
from tidegate_cli.gateway import Gateway
from tidegate_cli.local import presence


@dataclass(frozen=True)
class Target:
    aws: Aws
    stack: DeployedStack
    api: Api

    @classmethod
    def local(cls, dev: presence.Dev) -> "Target":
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


@contextmanager
def connect(project: Path, stack: str | None) -> Iterator[Target]:
    """Choose the target and say which it is. Within the block, AWS's errors become sentences."""
    with plain_errors():
        if stack:
            target = Target.deployed(Aws.of_user(), stack)
            output.remark(f"Using the stack {stack} in {target.aws.session.region_name}.", "dim")
        elif dev := presence.running(project):
            target = Target.local(dev)
            output.remark(f"Using local mode at {dev.api_url}.", "dim")
        else:
            raise NotFound(
                f"`tidegate dev` is not running in {project}: start it, "
                "or name a deployed stack with --stack."
            )
        yield target

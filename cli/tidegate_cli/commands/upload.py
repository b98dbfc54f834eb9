"""`tidegate upload`"""

from pathlib import Path
from typing import Annotated

import typer

from tidegate.errors import Invalid
from tidegate_cli import connect, options, output


def upload(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The file to send.")],
    destination: Annotated[
        str,
        typer.Argument(
            help="s3://BUCKET/KEY. BUCKET may be a short name from tidegate.toml. "
            "After a trailing slash, the file keeps its name."
        ),
    ],
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Put a file in the stack's S3, local or real."""
    bucket, key = bucket_and_key(destination, file.name)
    with connect.to_stack(project, stack) as target:
        uri = target.upload(file, bucket, key)
    if as_json:
        output.as_json({"uri": uri, "bucket": target.stack.real_bucket(bucket), "key": key})
    else:
        output.result(f"Uploaded {file} to {uri}")


def bucket_and_key(destination: str, file_name: str) -> tuple[str, str]:
    # Not parsed as a URL: '?', '#' and '%' are ordinary characters in a key.
    scheme, _, location = destination.partition("://")
    bucket, _, key = location.partition("/")
    if scheme.lower() != "s3" or not bucket:
        raise Invalid(f"{destination!r} is not an S3 address such as s3://bucket/folder/.")
    return bucket, key + file_name if not key or key.endswith("/") else key

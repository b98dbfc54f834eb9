"""`tidegate upload`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from tidegate.errors import Invalid
from tidegate_cli.arguments import options
from tidegate_cli.client import connect
from tidegate_cli.terminal import output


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
        watching = target.assets_watching(bucket, key)
    if as_json:
        real = target.stack.real_bucket(bucket)
        output.as_json({"uri": uri, "bucket": real, "key": key, "watched_by": watching})
        return
    output.result(f"Uploaded {_legible(str(file))} to {uri}")
    if watching:
        output.result(f"It is watched, and becomes an event on {', '.join(watching)}.")
    elif watching is not None:
        output.remark("No asset watches that key, so it makes no event.", "yellow")


def bucket_and_key(destination: str, file_name: str) -> tuple[str, str]:
    # Not parsed as a URL: '?', '#' and '%' are ordinary characters in a key.
    scheme, _, location = destination.partition("://")
    bucket, _, key = location.partition("/")
    if scheme.lower() != "s3" or not bucket:
        raise Invalid(f"{destination!r} is not an S3 address such as s3://bucket/folder/.")
    if key and not key.endswith("/"):
        return bucket, key
    if (shown := _legible(file_name)) != file_name:
        raise Invalid(f"The name {shown} is not UTF-8, as a key must be. Give the whole key.")
    return bucket, key + file_name


def _legible(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")

"""Copies a deploy's packages into the stack's bucket, as a CloudFormation custom resource."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tidegate.aws.bucket import S3Blobs
from tidegate.aws.clients import client
from tidegate.packages.archives import FOLDER
from tidegate_functions.custom_resources import answer

_AT_ONCE = 8


def handler(event: dict[str, Any], context: object) -> None:
    answer(event, lambda request: copy_packages(request, os.environ["TIDEGATE_BUCKET"]))


def copy_packages(request: dict[str, Any], bucket: str) -> None:
    """Those of the deploy before stay, for the workers that are starting and for a rollback."""
    if request["RequestType"] == "Delete":
        return
    s3, properties = client("s3"), request["ResourceProperties"]
    wanted = _sources(properties)
    stored = set(S3Blobs(bucket).keys(FOLDER))

    def copy(key: str) -> None:
        source = {"Bucket": properties["Bucket"], "Key": wanted[key]}
        s3.copy_object(Bucket=bucket, Key=key, CopySource=source, TaggingDirective="REPLACE")

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(copy, wanted.keys() - stored))
    if earlier := request.get("OldResourceProperties"):
        for key in stored - wanted.keys() - _sources(earlier).keys():
            s3.delete_object(Bucket=bucket, Key=key)


def _sources(properties: dict[str, Any]) -> dict[str, str]:
    return {FOLDER + each["Name"]: each["Key"] for each in properties["Files"]}

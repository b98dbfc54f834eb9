"""The stack's own bucket."""

from collections.abc import Iterator

from tidegate.aws.clients import client
from tidegate.errors import NotFound


class S3Blobs:
    def __init__(self, bucket_name: str) -> None:
        self._bucket = bucket_name

    def get(self, key: str) -> bytes:
        s3 = client("s3")
        try:
            content: bytes = s3.get_object(Bucket=self._bucket, Key=key)["Body"].read()
        except s3.exceptions.NoSuchKey:
            raise NotFound(f"The stack's bucket has no object {key}.") from None
        return content

    def put(self, key: str, content: bytes) -> None:
        client("s3").put_object(Bucket=self._bucket, Key=key, Body=content)

    def keys(self, prefix: str) -> Iterator[str]:
        paginator = client("s3").get_paginator("list_objects_v2")
        for page in paginator.paginate(Bucket=self._bucket, Prefix=prefix):
            yield from (entry["Key"] for entry in page.get("Contents", ()))

"""The stack's own bucket."""

from collections.abc import Iterator
from itertools import islice

from tidegate.aws.clients import client
from tidegate.errors import NotFound

_KEYS_PER_DELETE = 1_000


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

    def delete_folder(self, prefix: str) -> None:
        keys = self.keys(prefix)
        while objects := [{"Key": key} for key in islice(keys, _KEYS_PER_DELETE)]:
            reply = client("s3").delete_objects(
                Bucket=self._bucket, Delete={"Objects": objects, "Quiet": True}
            )
            # A key fails by itself, in a call that succeeds.
            if errors := reply.get("Errors"):
                raise OSError(f"S3 did not delete all of {prefix}: {errors[0]}")

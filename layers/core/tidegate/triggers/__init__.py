"""What an `AssetWatcher` can listen to."""

import re
from dataclasses import dataclass

from tidegate.errors import Invalid

__all__ = ["S3ObjectTrigger"]


@dataclass(frozen=True)
class S3ObjectTrigger:
    """Fires for each object written at `key` or under it. The key may be a glob, or empty."""

    bucket: str
    key: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9._-]+", self.bucket):
            raise Invalid(f"{self.bucket!r} is not a bucket's name. Give it without s3:// or key.")

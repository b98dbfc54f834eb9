"""S3 says that a call was refused, but seldom which object it was for and never what to do."""

import traceback
from typing import Any

from tidegate.sdk.buckets import is_created, short_name

# The reply to a HEAD request has no body, and so only a status for a code.
_DENIED = ("AccessDenied", "403")
_READS = ("Get", "Head", "List", "Select")


def add_s3_hint(error: BaseException) -> None:
    """boto3's transfers and libraries such as pandas raise their own errors over S3's."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        if hint := _hint(cause):
            error.add_note(hint)
            return
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__


def _hint(error: BaseException) -> str | None:
    call = _parameters(error)
    if not isinstance(bucket := call.get("Bucket"), str):
        return None
    code = vars(error).get("response", {}).get("Error", {}).get("Code")
    if is_created(bucket) and code in (*_DENIED, "NoSuchBucket", "404"):
        return f"{bucket!r} is a short name. Give S3 the real one: tidegate.bucket({bucket!r})."
    if code not in _DENIED:
        return None
    uri = f"s3://{short_name(bucket)}/{call.get('Key') or call.get('Prefix', '')}"
    reading = vars(error).get("operation_name", "").startswith(_READS)
    verb, argument = ("read", "inlets") if reading else ("write", "outlets")
    return (
        f"The task may not {verb} {uri}. Name that place in its {argument}=, "
        "or allow it in a profile's statements in tidegate.toml."
    )


def _parameters(error: BaseException) -> dict[str, Any]:
    """Those of the AWS call that raised it, which botocore keeps nowhere but in its frame."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "_make_api_call" and "api_params" in frame.f_locals:
            return dict(frame.f_locals["api_params"])
    return {}

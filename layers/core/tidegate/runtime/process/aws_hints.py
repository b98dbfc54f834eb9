"""AWS says that a call was refused, but not always which, and never what to do about it."""

import json
import re
import traceback
from collections.abc import Callable
from typing import Any

from tidegate.sdk.buckets import is_created, short_name

# The reply to a HEAD request has no body, and so only a status for a code.
_DENIED = (
    *("AccessDenied", "403", "AccessDeniedException", "AuthorizationError"),
    "UnauthorizedOperation",
)
# Providers pass this on as text, as in a trigger's event.
_NOT_AUTHORIZED = re.compile(
    r"not authorized to perform:? (?P<action>[\w-]+:\w+)"
    r"(?: on resource:? \"?(?P<resource>arn:[^\s\"',]*[^\s\"',.]))?",
    re.IGNORECASE,
)
_READS = ("Get", "Head", "List", "Select")
# An action is named after its call, and its prefix after the service's signing name. Except these:
_PREFIXES = {"monitoring": "cloudwatch", "tagging": "tag"}
_ACTIONS = {
    "lambda:Invoke": "lambda:InvokeFunction",
    "s3:ListBuckets": "s3:ListAllMyBuckets",
    "sqs:DeleteMessageBatch": "sqs:DeleteMessage",
    "sqs:SendMessageBatch": "sqs:SendMessage",
    **dict.fromkeys(("s3:HeadBucket", "s3:ListObjects", "s3:ListObjectsV2"), "s3:ListBucket"),
    **dict.fromkeys(("s3:HeadObject", "s3:SelectObjectContent"), "s3:GetObject"),
    "s3:DeleteObjects": "s3:DeleteObject",
    **dict.fromkeys(
        (
            "s3:CompleteMultipartUpload",
            "s3:CopyObject",
            "s3:CreateMultipartUpload",
            "s3:UploadPart",
        ),
        "s3:PutObject",
    ),
}


def add_aws_hint(error: BaseException, profile: Callable[[], str]) -> None:
    """Providers, boto3's transfers and libraries such as pandas raise their own errors over it."""
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    if hint := next(filter(None, (_hint(each, profile) for each in reversed(causes))), None):
        error.add_note(hint)


def _hint(error: BaseException, profile: Callable[[], str]) -> str | None:
    action, parameters = _call(error)
    code = vars(error).get("response", {}).get("Error", {}).get("Code") if action else None
    bucket = parameters.get("Bucket")
    if isinstance(bucket, str) and is_created(bucket) and code in (*_DENIED, "NoSuchBucket", "404"):
        return f"{bucket!r} is a short name. Give S3 the real one: tidegate.bucket({bucket!r})."
    said = _NOT_AUTHORIZED.search(" ".join(each for each in error.args if isinstance(each, str)))
    if not said and code not in _DENIED:
        return None
    needed = said["action"] if said else _ACTIONS.get(action, action)
    if not isinstance(bucket, str):
        resource = (said and said["resource"]) or "*"
        return f"To allow it, add this {_statement(profile, needed, resource)}"
    key = parameters.get("Key") or parameters.get("Prefix", "")
    reading = action.removeprefix("s3:").startswith(_READS)
    verb, argument = ("read", "inlets") if reading else ("write", "outlets")
    objects = f"/{parameters.get('Key', '*')}" if "Object" in needed else ""
    return (
        f"The task may not {verb} s3://{short_name(bucket)}/{key}. Name that place in its "
        f"{argument}=, or add this {_statement(profile, needed, f'arn:aws:s3:::{bucket}{objects}')}"
    )


def _statement(profile: Callable[[], str], action: str, resource: str) -> str:
    return (
        f"to tidegate.toml:\n[[profiles.{profile()}.statements]]\n"
        f"actions = {json.dumps([action])}\n"
        f"resources = {json.dumps([resource], ensure_ascii=False)}"
    )


def _call(error: BaseException) -> tuple[str, dict[str, Any]]:
    """The AWS call that raised it, which botocore keeps nowhere but in its frame."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        names = frame.f_locals if frame.f_code.co_name == "_make_api_call" else {}
        if "api_params" in names:
            service = names["self"].meta.service_model.signing_name
            action = f"{_PREFIXES.get(service, service)}:{names['operation_name']}"
            return action, dict(names["api_params"])
    return "", {}

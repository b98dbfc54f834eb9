"""The stack's custom resources, of which registration comes last.

Local reloads and `tidegate verify` invoke it too.
"""

import base64
import os
from typing import Any

from tidegate.aws.bucket import S3Blobs
from tidegate.aws.clients import client
from tidegate.clock import SystemClock
from tidegate.control.jobs import probes
from tidegate.control.jobs.closing import close
from tidegate.control.jobs.registration import register
from tidegate.model.release import Release
from tidegate_functions.custom_resources import answer
from tidegate_functions.environment import logger, services
from tidegate_functions.lifecycle import Lifecycle


def handler(event: dict[str, Any], context: object) -> bool | None:
    if "RequestType" in event:
        answer(event, _act)
    elif "add_probe" in event:
        probes.add(services(), Release.unpack(base64.b64decode(event["add_probe"])))
    elif "remove_probe" in event:
        return probes.remove(services())
    else:
        _register(event)
    return None


def _act(request: dict[str, Any]) -> None:
    lifecycle = Lifecycle(client, SystemClock(), os.environ)
    match request.get("ResourceType"), request["RequestType"]:
        case "Custom::TidegateNotifications", _:
            lifecycle.watch_buckets(request)
        case "Custom::TidegateBucketRemoval", _:
            lifecycle.remove_bucket(request)
        case _, "Delete":
            lifecycle.wind_down(request, lambda: close(services()))
        case _:
            _register(request["ResourceProperties"])
    logger.info(request["RequestType"], resource=request["LogicalResourceId"])


def _register(location: dict[str, str]) -> None:
    release = Release.unpack(S3Blobs(location["Bucket"]).get(location["Key"]))
    account = client("lambda").get_account_settings()["AccountLimit"]
    register(services(), release, account["UnreservedConcurrentExecutions"])
    logger.info("registered", dags=len(release.manifest.dags), code=release.manifest.code)

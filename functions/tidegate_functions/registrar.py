"""The last step of a deploy, as a CloudFormation custom resource. Local reloads invoke it too."""

import json
from typing import Any
from urllib.request import Request, urlopen

from tidegate.aws.bucket import S3Blobs
from tidegate.aws.clients import client
from tidegate.control.jobs.registration import register
from tidegate.model.release import Release
from tidegate_functions.environment import logger, services

# Were this to change, CloudFormation would delete the old resource after each update.
_PHYSICAL_ID = "tidegate-release"
# CloudFormation takes a response of 4 KB.
_REASON_CHARS = 1_000


def handler(event: dict[str, Any], context: object) -> None:
    if "RequestType" not in event:
        _register(event)
        return
    try:
        if event["RequestType"] != "Delete":
            _register(event["ResourceProperties"])
    except Exception as error:
        logger.exception("The release was not registered")
        _respond(event, "FAILED", repr(error)[:_REASON_CHARS])
    else:
        _respond(event, "SUCCESS", "")


def _register(location: dict[str, str]) -> None:
    release = Release.unpack(S3Blobs(location["Bucket"]).get(location["Key"]))
    account = client("lambda").get_account_settings()["AccountLimit"]
    register(services(), release, account["UnreservedConcurrentExecutions"])
    logger.info("registered", dags=len(release.manifest.dags), code=release.manifest.code)


def _respond(request: dict[str, Any], status: str, reason: str) -> None:
    echoed = {name: request[name] for name in ("StackId", "RequestId", "LogicalResourceId")}
    body = {**echoed, "Status": status, "Reason": reason, "PhysicalResourceId": _PHYSICAL_ID}
    # The URL is signed for an empty content type.
    response = Request(
        request["ResponseURL"], json.dumps(body).encode(), {"Content-Type": ""}, method="PUT"
    )
    with urlopen(response, timeout=30):
        pass

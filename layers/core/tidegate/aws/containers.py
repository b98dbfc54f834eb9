"""Fargate tasks, one for each try."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from tidegate.model import codec
from tidegate.model.manifest import Placement
from tidegate.ports import Blobs, NotStarted

CONTAINER_NAME = "task"
ORDER_VARIABLE = "TIDEGATE_ORDER"
TOKEN_VARIABLE = "TIDEGATE_TOKEN"
NETWORKS_VARIABLE = "TIDEGATE_NETWORKS"


def cluster_name(worker_prefix: str) -> str:
    return f"{worker_prefix}containers"


class Containers:
    """`networks` holds each profile's `awsvpcConfiguration`."""

    def __init__(
        self, prefix: str, networks: Mapping[str, Any], blobs: Blobs, client: Callable[[str], Any]
    ) -> None:
        self._prefix, self._networks, self._blobs, self._client = prefix, networks, blobs, client
        self._cluster = cluster_name(prefix)

    def start(self, placement: Placement, order: dict[str, Any], token: str, name: str) -> str:
        if placement.profile not in self._networks:
            gone = f"The stack no longer has containers of the profile {placement.profile}."
            raise NotStarted("ECS.PlacementException", gone)
        identity = codec.digest(name.encode())
        # An order with long ids and a wait's memory would not fit in the overrides.
        key = f"orders/{identity}.json"
        self._blobs.put(key, json.dumps(order).encode())
        try:
            reply = self._client("ecs").run_task(
                cluster=self._cluster,
                taskDefinition=self._prefix + placement.profile,
                launchType="FARGATE",
                networkConfiguration={"awsvpcConfiguration": self._networks[placement.profile]},
                overrides=_overrides(placement, key, token),
                clientToken=identity,
            )
        except ClientError as error:
            raise NotStarted(f"ECS.{error.response['Error']['Code']}", str(error)) from error
        except BotoCoreError as error:
            raise NotStarted("ECS.UnreachableException", str(error)) from error
        if not reply.get("tasks"):
            reasons = (f"{f.get('reason')} {f.get('detail', '')}" for f in reply["failures"])
            raise NotStarted("ECS.PlacementException", "; ".join(map(str.strip, reasons)))
        return str(reply["tasks"][0]["taskArn"])

    def why_stopped(self, container: str) -> str | None:
        ecs = self._client("ecs")
        tasks = ecs.describe_tasks(cluster=self._cluster, tasks=[container])["tasks"]
        if not tasks:
            return "Its container has stopped, and ECS no longer knows why."
        if tasks[0]["lastStatus"] != "STOPPED":
            return None
        reasons = [tasks[0].get("stopCode"), tasks[0].get("stoppedReason")]
        for each in tasks[0].get("containers", []):
            reasons += [each.get("reason"), "exitCode" in each and f"status {each['exitCode']}"]
        return f"Its container stopped: {'; '.join(filter(None, reasons))}"

    def stop(self, container: str) -> None:
        try:
            self._client("ecs").stop_task(
                cluster=self._cluster, task=container, reason="Its try was cancelled or timed out."
            )
        except ClientError as error:
            if "not found" not in str(error):
                raise


def _overrides(placement: Placement, order_key: str, token: str) -> dict[str, Any]:
    variables = [
        {"name": ORDER_VARIABLE, "value": order_key},
        {"name": TOKEN_VARIABLE, "value": token},
    ]
    size = {"cpu": placement.cpu, "memory": placement.memory}
    return {
        "containerOverrides": [{"name": CONTAINER_NAME, "environment": variables}],
        **{name: str(value) for name, value in size.items() if value},
    }

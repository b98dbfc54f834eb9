"""Stands in for Fargate: the emulator only records a task, and this runs its entry point."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tidegate.aws.containers import TOKEN_VARIABLE
from tidegate.aws.task_tokens import TaskToken
from tidegate.errors import TidegateError
from tidegate.packages.shelf import SHELF_VARIABLE
from tidegate_cli.client.aws import Aws, plain_errors
from tidegate_cli.local.keeper import kept
from tidegate_cli.serving.roles import as_role
from tidegate_cli.terminal import output

_LOOK_SECONDS = 0.5


@contextmanager
def running_containers(aws: Aws, cluster: Callable[[], str | None], log: Path) -> Iterator[None]:
    """`cluster` names the stack's, if it has one at that moment."""
    log.write_bytes(b"")
    fargate = _Fargate(aws, log)
    threading.Thread(target=fargate.watch, args=(cluster,), daemon=True).start()
    try:
        yield
    finally:
        fargate.stopped.set()


class _Fargate:
    def __init__(self, aws: Aws, log: Path) -> None:
        self._aws, self._log = aws, log
        self.stopped = threading.Event()
        # Made here, since making a client is not safe in several threads at once.
        self._ecs, self._states = aws.client("ecs"), aws.client("stepfunctions")
        aws.client("sts")

    def watch(self, cluster: Callable[[], str | None]) -> None:
        started: set[str] = set()
        while not self.stopped.wait(_LOOK_SECONDS):
            if not (name := cluster()):
                continue
            with self._reporting():
                pages = self._ecs.get_paginator("list_tasks").paginate(cluster=name)
                for arn in set(pages.search("taskArns[]")) - started:
                    started.add(arn)
                    threading.Thread(target=self._run, args=(name, arn), daemon=True).start()

    def _run(self, cluster: str, arn: str) -> None:
        with self._reporting():
            task = self._describe(cluster, arn)
            overridden = _variables(task["overrides"]["containerOverrides"][0])
            fault: str | None = "It could not be started."
            try:
                fault = self._run_process(cluster, task, overridden)
            finally:
                self._ecs.stop_task(cluster=cluster, task=arn, reason=fault or "It has ended.")
                if fault:  # On AWS the sweep finds this.
                    token = TaskToken(self._states, overridden[TOKEN_VARIABLE])
                    token.report_lost(f"Its container stopped: {fault} See {self._log}.")

    def _run_process(
        self, cluster: str, task: dict[str, Any], overridden: dict[str, str]
    ) -> str | None:
        """What went wrong with it, if anything."""
        described = self._ecs.describe_task_definition(taskDefinition=task["taskDefinitionArn"])
        definition = described["taskDefinition"]
        [container] = definition["containerDefinitions"]
        variables = {
            **os.environ,
            **_variables(container),
            **overridden,
            "TIDEGATE_S3_URL": self._ecs.meta.endpoint_url,
            "TZ": "UTC",
            SHELF_VARIABLE: str(self._log.resolve().with_name("packages")),
        }
        variables["PYTHONPATH"] = self._linked_folders(json.loads(variables["TIDEGATE_BUNDLES"]))
        # Outside the virtual environment, it has only what the bundles bring, as in a stock image.
        python = str(Path(sys.executable).resolve())
        command = [python, "-P", *container["entryPoint"][1:], *container["command"]]
        with (
            as_role(self._aws, definition["taskRoleArn"], variables) as environment,
            self._log.open("ab") as stream,
            kept(command, env=environment, stdout=stream, stderr=stream) as process,
        ):
            while self._describe(cluster, task["taskArn"])["desiredStatus"] != "STOPPED":
                with suppress(subprocess.TimeoutExpired):
                    status = process.wait(_LOOK_SECONDS)
                    return f"Its process ended with status {status}." if status else None
        return None

    def _linked_folders(self, bundles: list[dict[str, str]]) -> str:
        """Of a bundle that functions use too, the emulator holds only a link to its folder."""
        shelf = self._log.resolve().with_name("unzipped")
        folders = (shelf / Path(each["object"]).stem / each["root"] for each in bundles)
        return os.pathsep.join(str(folder) for folder in folders if folder.is_dir())

    def _describe(self, cluster: str, arn: str) -> dict[str, Any]:
        return dict(self._ecs.describe_tasks(cluster=cluster, tasks=[arn])["tasks"][0])

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            with plain_errors():
                yield
        except TidegateError as error:
            if not self.stopped.is_set():
                output.remark(f"A container could not be run: {error}", "yellow")


def _variables(container: dict[str, Any]) -> dict[str, str]:
    return {each["name"]: each["value"] for each in container["environment"]}

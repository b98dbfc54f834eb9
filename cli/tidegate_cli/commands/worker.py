"""`tidegate worker`"""

import json
import logging
import os
import signal
import threading
from pathlib import Path
from typing import Annotated, Any

import typer

from tidegate.errors import NotFound, Refused
from tidegate_cli.arguments import options
from tidegate_cli.client import connect
from tidegate_cli.terminal import output


def worker(
    concurrency: Annotated[int, typer.Option(min=1, help="How many tasks run at once.")] = 4,
    profile: Annotated[str, typer.Option(help="The profile whose queue to serve.")] = "default",
    heartbeat: Annotated[
        int,
        typer.Option(
            min=1,
            max=300,
            help="Seconds between heartbeats. A worker that misses four is taken for dead.",
        ),
    ] = 10,
    requirements: Annotated[
        bool,
        typer.Option(
            "--requirements",
            help="Install the profile's requirements from the project, and give them to its tasks.",
        ),
    ] = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
) -> None:
    """Run the queue executor's tasks on this machine.

    SIGTERM or Ctrl-C lets the running tasks finish. A second one ends them, and they run again
    elsewhere.
    """
    if os.name != "posix":
        raise Refused("`tidegate worker` needs Linux or macOS. On Windows, run it in WSL.")
    from tidegate import limits
    from tidegate.executors.queue import QueueWorker
    from tidegate.executors.supervision import Supervisor, log
    from tidegate_cli.serving.roles import as_role

    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    with connect.to_stack(project, stack) as target:
        queue = _queue_of(profile, json.loads(target.stack.outputs.get("Queues", "{}")))
        inherited = _under_dev(target.aws) if stack is None else dict(os.environ)
        inherited |= queue["environment"]
        if requirements or stack is None:
            inherited |= _for_requirements(project.resolve(), profile, inherited)
        with as_role(target.aws, queue["role"], inherited) as environment:
            supervisor = Supervisor(
                environment=environment,
                heartbeat_seconds=heartbeat,
                longest_seconds=limits.QUEUE_TRY_SECONDS,
            )
            sqs, states = target.aws.client("sqs"), target.aws.client("stepfunctions")
            draining = _drain_on_stop()
            output.remark(f"Serving the profile {profile}, {concurrency} at a time.")
            QueueWorker(sqs, states, queue["url"], supervisor).serve(concurrency, draining)
    output.remark("Every task has ended.")


def _queue_of(profile: str, queues: dict[str, Any]) -> dict[str, Any]:
    if profile not in queues:
        hint = (
            f"Give --profile one of: {', '.join(queues)}."
            if queues
            else 'It gets one when a task has executor="queue".'
        )
        raise NotFound(f"The stack has no queue for the profile {profile}. {hint}")
    return dict(queues[profile])


def _under_dev(aws: Any) -> dict[str, str]:
    from tidegate_cli.local import sandbox

    environment = dict(os.environ)
    sandbox.seal(environment, aws.client("sqs").meta.endpoint_url)
    return environment


def _for_requirements(project: Path, profile: str, environment: dict[str, str]) -> dict[str, str]:
    from tidegate.packages.startup import variables_for
    from tidegate.settings import load_settings
    from tidegate_infra.requirements import host_requirements

    settings = load_settings(project)
    if profile not in settings.profiles:
        raise NotFound(f"The project in {project} has no profile {profile}. Give --project.")
    folder = host_requirements(project, settings, profile)
    return variables_for(folder, environment) if folder else {}


def _drain_on_stop() -> threading.Event:
    draining, stops = threading.Event(), (signal.SIGINT, signal.SIGTERM)

    def drain(*_: object) -> None:
        for number in stops:
            signal.signal(number, signal.SIG_DFL)
        draining.set()
        output.remark("Stopping once the running tasks have ended.")

    for number in stops:
        signal.signal(number, drain)
    return draining

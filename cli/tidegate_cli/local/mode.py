"""Puts local mode together: the emulator, the stack on it, the proxy and the sweep."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from tidegate.errors import Invalid, Refused, TidegateError
from tidegate.loading.result import Problem
from tidegate.model.release import Release
from tidegate_cli.client import presence
from tidegate_cli.client.aws import Aws, DeployedStack, plain_errors
from tidegate_cli.client.gateway import Gateway, Reply, Request, reachable_url
from tidegate_cli.console.site import with_console
from tidegate_cli.local import deploy, emulator, sandbox
from tidegate_cli.local.adjustments import (
    OWN_CONSOLE,
    adjusted,
    linking_to,
    signing_in_at,
    with_local_queues,
)
from tidegate_cli.local.assembly import assembly_for
from tidegate_cli.local.async_queue import WatcherQueue
from tidegate_cli.local.broken_files import around_errors, with_errors
from tidegate_cli.local.changes import Changes
from tidegate_cli.local.containers import running_containers
from tidegate_cli.local.kept_parameters import KeptParameters
from tidegate_cli.local.links import linked_bundles
from tidegate_cli.project.loading import load, require_project, show_problems
from tidegate_cli.serving.proxy import LoopbackServer, Site, forward_to
from tidegate_cli.terminal import output
from tidegate_infra.requirements import host_path
from tidegate_infra.shape import Shape, shape_of

_SWEEP_SECONDS = 2
_LOOK_SECONDS = 0.2
_CONCURRENT_REQUESTS = 4


@dataclass(frozen=True)
class _Version:
    """The project as it was when it was read."""

    shape: Shape
    release: Release
    warnings: tuple[Problem, ...]
    errors: tuple[Problem, ...]

    @classmethod
    def read(cls, project: Path, last: "_Version | None" = None) -> "_Version":
        settings, loaded = load(project)
        # The user's own topic, identity provider and console are not in the emulator.
        url = None if settings.console.hosted else OWN_CONSOLE
        console = settings.console.model_copy(update={"identity_provider": None, "url": url})
        settings = settings.model_copy(update={"alert_topic": None, "console": console})
        show_problems(loaded, output.remark, last.warnings if last else ())
        errors, before = loaded.errors, last.release if last else None
        path = list(host_path(project, settings))
        release = loaded.release or around_errors(project, settings, path, loaded, before) or before
        if release is None:
            raise Invalid(f"The DAG files have {output.count(len(errors), 'error')}.")
        if errors:
            output.remark(
                f"The DAG files have {output.count(len(errors), 'error')}, which would stop a "
                "deploy. Here, a broken file runs as it last loaded, if it ever has.",
                "red",
            )
        release = with_errors(with_local_queues(release), errors)
        return cls(shape_of(project, settings, release), release, loaded.warnings, errors)


class LocalDeployment:
    """A project's stack on an emulator, which follows the project's files."""

    def __init__(
        self,
        project: Path,
        endpoint_url: str,
        own: emulator.Emulator | None,
        *,
        sweep: bool,
        console_url: str,
    ) -> None:
        self._project, self._emulator, self._sweep = project, own, sweep
        self.endpoint_url, self._console_url = endpoint_url, console_url
        self.aws = Aws.emulated(endpoint_url)
        self.parameters = KeptParameters(self.aws, presence.state_folder(project) / "secrets.json")
        self._changes = Changes(project)
        with output.step("Loading the DAGs"):
            self._version = _Version.read(project)
        self.stack = self._deploy(self._version)

    @property
    def dag_ids(self) -> list[str]:
        return sorted(self._version.release.manifest.dags)

    def follow_edits(self) -> NoReturn:
        while True:
            time.sleep(_LOOK_SECONDS)
            if self._emulator:
                self._emulator.require_alive()
            if self._changes.settled():
                try:
                    with plain_errors():
                        self._reload()
                except TidegateError as error:
                    output.remark(f"{error}\nThe last good version keeps running.", "red")

    def _reload(self) -> None:
        version = _Version.read(self._project, self._version)
        if version.shape.settings.stack != self.stack.name:
            raise Refused("The stack's name has changed: start `tidegate dev` again to use it.")
        if version.shape.digest == self._version.shape.digest:
            deploy.register(self.aws, self.stack, version.release)
        else:
            self.stack = self._deploy(version, is_update=True)
        self._version = version
        colour = "yellow" if version.errors else "green"
        output.remark(f"Reloaded {output.count(len(self.dag_ids), 'DAG')}.", colour)

    def _deploy(self, version: _Version, *, is_update: bool = False) -> DeployedStack:
        shape = version.shape
        assembly = assembly_for(self._project, shape)
        with output.step(f"Deploying the stack {assembly.stack} to {self.endpoint_url}"):
            links, template = {}, adjusted(assembly.template, sweep=self._sweep)
            template = signing_in_at(self.endpoint_url, linking_to(self._console_url, template))
            # Another emulator may run functions in containers, which do not see these folders.
            if self._emulator:
                links = linked_bundles(self._project, assembly, is_update=is_update)
                self._emulator.wait_until_ready()
                self.parameters.restore()
                template = WatcherQueue(self.aws).in_front_of_watcher(template)
            deploy.create_surroundings(self.aws, shape)
            return deploy.deploy(self.aws, assembly, template, version.release, links)


@contextmanager
def local_mode(
    project: Path, *, port: int, endpoint_url: str | None = None, sweep: bool = True
) -> Iterator[tuple[LocalDeployment, presence.Dev]]:
    """All of it is running inside the block, and none of it afterwards."""
    require_project(project)
    with plain_errors(), ExitStack() as running:
        running.enter_context(presence.claim(project))
        server = running.enter_context(LoopbackServer(port))
        own = None
        if endpoint_url is None:
            log = presence.state_folder(project) / "emulator.log"
            own = running.enter_context(emulator.launch(log))
            endpoint_url = own.url
        # DAG files are imported in children of this process, and may call AWS as they load.
        sandbox.seal(os.environ, endpoint_url)
        local = LocalDeployment(project, endpoint_url, own, sweep=sweep, console_url=server.url)

        api_url = reachable_url(local.stack.outputs["ApiUrl"], endpoint_url)
        api = forward_to(Gateway(api_url, local.aws.session))
        running.enter_context(server.serving(with_console(_few_at_a_time(api))))
        if own:
            running.enter_context(WatcherQueue(local.aws).draining())
            running.enter_context(local.parameters.saving())
        if sweep:
            running.enter_context(_sweeping(local.aws, local.stack.outputs["SchedulerFunction"]))
        log = presence.state_folder(project) / "containers.log"
        running.enter_context(
            running_containers(local.aws, lambda: local.stack.outputs.get("Cluster"), log)
        )
        dev = presence.Dev(server.url, endpoint_url, local.stack.name)
        running.enter_context(presence.announce(project, dev))
        try:
            yield local, dev
        except KeyboardInterrupt:
            with suppress(OSError):  # After a hang-up there is no terminal.
                output.remark("Stopping...")
            raise


def _few_at_a_time(site: Site) -> Site:
    """The emulator starts a process for each concurrent request, and dozens stall a laptop."""
    places = threading.Semaphore(_CONCURRENT_REQUESTS)

    def queued(request: Request) -> Reply:
        with places:
            return site(request)

    return queued


@contextmanager
def _sweeping(aws: Aws, scheduler_function: str) -> Iterator[None]:
    """Emulators ignore Step Functions' time-outs, so overdue waits are left to a frequent sweep."""
    stopped = threading.Event()

    def sweep_often() -> None:
        reported = None
        while not stopped.wait(_SWEEP_SECONDS):
            try:
                with plain_errors():
                    aws.invoke(scheduler_function, {"sweep": True})
            except TidegateError as error:
                if not stopped.is_set() and str(error) != reported:
                    reported = str(error)
                    output.remark(f"The sweep failed: {error}", "yellow")

    threading.Thread(target=sweep_often, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()

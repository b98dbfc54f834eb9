"""Whether a deployed stack does on AWS what no emulator can show."""

import base64
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from tidegate.errors import TidegateError
from tidegate.model.probes import PREFIX
from tidegate_cli.account import quotas
from tidegate_cli.account.deployed import Deployed
from tidegate_cli.account.findings import (
    AWS_ERRORS,
    Finding,
    failed,
    made,
    ok,
    prevented_by,
    stopped_by,
)
from tidegate_cli.account.probe.checks import Check, Checks
from tidegate_cli.account.probe.release import probe_release
from tidegate_cli.account.probe.sources import Sources

# Whether to go on, given what the checks that are still waiting would come to now.
Patient = Callable[[list[Finding]], bool]

_LOOK_SECONDS = 1
_REMOVAL_SECONDS = 120
# For the probe to be loaded and registered before its schedule is due.
_HEAD_START = timedelta(seconds=30)


def verify(stack: Deployed, chosen: Collection[str], patient: Patient) -> list[Finding]:
    looks: dict[str, Callable[[], Finding]] = {
        "wiring": stack.wiring,
        "concurrency": partial(quotas.lambda_concurrency, stack.aws, None),
        "dead-letters": stack.dead_letters,
    }
    found = [made(name, look) for name, look in looks.items() if name in chosen]
    if not set(chosen) - set(looks):
        return found
    sources = Sources(stack)
    # One that was killed, or that could not finish, would pass for this one.
    if (removal := _clean_up(stack, sources)).status != "ok":
        return [*found, *stopped_by("clean-up", removal)]
    try:
        found += _see_through(_start(stack, sources, chosen), patient)
    finally:
        found.append(_clean_up(stack, sources))
    return found


def _start(stack: Deployed, sources: Sources, chosen: Collection[str]) -> dict[str, Check]:
    # A schedule fires in the minute before its tick's.
    tick = (datetime.now(UTC) + _HEAD_START).replace(second=0, microsecond=0) + timedelta(minutes=2)
    places = [place for place in stack.places if place.executor in chosen]
    release = probe_release(
        places or stack.places[:1], sources.bucket, sources.bus, tick if "tick" in chosen else None
    )
    _ask_registrar(stack, {"add_probe": base64.b64encode(release.pack()).decode()})
    checks = Checks(stack, sources, release, tick)
    fixed = {
        "upload": checks.upload,
        **({"event": checks.event} if stack.has_patterns else {}),
        "tick": checks.tick,
        "parallel": checks.parallel,
        "chain": checks.chain,
    }
    return {
        **{name: check() for name, check in fixed.items() if name in chosen},
        **{f"{place.executor} {place.profile}": checks.executor(place) for place in places},
    }


def _see_through(checks: dict[str, Check], patient: Patient) -> list[Finding]:
    """The checks take turns, so that their waits overlap."""
    going = {name: _guarded(check) for name, check in checks.items()}
    latest: dict[str, Finding] = {}
    while True:
        for name, check in list(going.items()):
            if finding := next(check, None):
                latest[name] = finding.of(name)
            else:
                del going[name]
        if not going or not patient([latest[name] for name in going]):
            return list(latest.values())
        time.sleep(_LOOK_SECONDS)


def _guarded(check: Check) -> Iterator[Finding]:
    try:
        yield from check
    except (*AWS_ERRORS, TidegateError) as error:
        yield prevented_by(error)


def _clean_up(stack: Deployed, sources: Sources) -> Finding:
    finding = made("clean-up", partial(_remove, stack, sources))
    return finding if finding.status == "ok" else replace(finding, status="failed")


def _remove(stack: Deployed, sources: Sources) -> Finding:
    try:
        sources.remove()
    finally:
        gone = _remove_dags(stack)
    if not gone:
        remedy = "Look at the runner's log. The next `tidegate verify` removes the rest."
        return failed("The probe's DAGs are retired, and a run of theirs does not end.", remedy)
    _remove_timers(stack)
    return ok("The probe is gone, with its runs, events and logs.")


def _remove_timers(stack: Deployed) -> None:
    """Their jobs are gone. What is left are schedules, and executions that wait out a minute."""
    scheduler, states = stack.aws.client("scheduler"), stack.aws.client("stepfunctions")
    for name in stack.schedules(PREFIX):
        with suppress(scheduler.exceptions.ResourceNotFoundException):
            scheduler.delete_schedule(GroupName=stack.base, Name=name)
    pages = states.get_paginator("list_executions").paginate(
        stateMachineArn=stack.outputs["MachineArn"], statusFilter="RUNNING"
    )
    for execution in pages.search("executions[]"):
        if execution["name"].startswith(PREFIX):
            states.stop_execution(executionArn=execution["executionArn"])


def _remove_dags(stack: Deployed) -> bool:
    """Until two looks in a row find nothing, since the table's indexes lag."""
    quiet, deadline = 0, time.monotonic() + _REMOVAL_SECONDS
    while quiet < 2 and time.monotonic() < deadline:
        quiet = 0 if _ask_registrar(stack, {"remove_probe": True}) else quiet + 1
        time.sleep(_LOOK_SECONDS)
    return quiet == 2


def _ask_registrar(stack: Deployed, request: dict[str, object]) -> object:
    return stack.aws.invoke(stack.outputs["RegistrarFunction"], request)

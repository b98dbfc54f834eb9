"""Whether the account's quotas hold what the project asks for."""

from tidegate import limits
from tidegate.model.container_sizes import fargate_size
from tidegate.model.release import Release
from tidegate.scheduling.pools import worker_limit
from tidegate.settings import Settings
from tidegate_cli.account.findings import Finding, failed, not_made, ok, warning
from tidegate_cli.client.aws import Aws

# What AWS gives an account once it is no longer new.
_USUAL_CONCURRENCY = 1_000
# One worker, and the scheduler, the runner, the watcher and the API beside it.
_LEAST_CONCURRENCY = 5
_FARGATE_VCPUS = "L-3032A538"
_UNITS_PER_VCPU = 1_024
# With room for fewer of the largest container than this, tasks will often wait.
_COMFORTABLE_CONTAINERS = 4


def _ask_for(quota: str) -> str:
    return f'In the Service Quotas console, ask for more of "{quota}".'


def lambda_concurrency(aws: Aws, max_workers: int | None) -> Finding:
    account = aws.client("lambda").get_account_settings()["AccountLimit"]
    free, more = account["UnreservedConcurrentExecutions"], _ask_for("Concurrent executions")
    room = worker_limit(None, free)
    if free < _LEAST_CONCURRENCY:
        return failed(
            f"{free} concurrent executions, and Tidegate needs {_LEAST_CONCURRENCY}.", more
        )
    if max_workers and max_workers > room:
        detail = f"{free:,} concurrent executions leave room for {room:,} workers"
        return warning(f"{detail}, not {max_workers:,}.", f"Lower max_workers. {more}")
    detail = f"{free:,} concurrent executions, so {max_workers or room:,} tasks run at a time."
    if account["ConcurrentExecutions"] < _USUAL_CONCURRENCY:
        return warning(detail, f"{more} Then deploy a change, so that the stack reads it again.")
    return ok(detail)


def lambda_memory(aws: Aws, settings: Settings) -> Finding:
    """No call tells an account's cap, so this goes by what the account shows of itself."""
    name, largest = max(settings.functions.items(), key=lambda each: each[1].memory)
    cap, wanted = limits.NEW_ACCOUNT_LAMBDA_MEMORY, f"{largest.memory:,} MB"
    if largest.memory <= cap:
        return ok(f"The largest function has {wanted}, which every account allows.")
    functions = aws.client("lambda")
    sizes = functions.get_paginator("list_functions").paginate().search("Functions[].MemorySize")
    if any(size > cap for size in sizes):
        return ok(f"The account already has a function of more than {cap:,} MB.")
    remedy = f"Set profiles.{name}.memory to {cap} or less, or ask AWS Support to lift the cap."
    concurrency = functions.get_account_settings()["AccountLimit"]["ConcurrentExecutions"]
    if concurrency < _USUAL_CONCURRENCY:
        detail = f"The account has a new one's quotas, which stop at {cap:,} MB"
        return failed(f"{detail}, and the profile {name} has {wanted}.", remedy)
    return not_made(f"AWS does not tell whether it allows {wanted}.", f"If it refuses: {remedy}")


def largest_container(settings: Settings, release: Release) -> float | None:
    """In vCPUs."""
    placements = {
        each
        for dag_id in release.manifest.dags
        for task in release.graph(dag_id).tasks
        for each in (task.placement, task.placement.long_tasks)
        if each and each.executor == "container"
    }
    profiles = ((each, settings.profiles[each.profile]) for each in placements)
    units = [each.cpu or fargate_size(own.cpu, own.memory)[0] for each, own in profiles]
    return max(units) / _UNITS_PER_VCPU if units else None


def fargate_vcpus(aws: Aws, largest: float) -> Finding:
    reply = aws.client("service-quotas").get_service_quota(
        ServiceCode="fargate", QuotaCode=_FARGATE_VCPUS
    )
    quota, more = reply["Quota"]["Value"], _ask_for("Fargate On-Demand vCPU resource count")
    if largest > quota:
        return failed(f"{quota:g} vCPUs, so a task of {largest:g} would wait for ever.", more)
    fit = int(quota // largest)
    detail = f"{quota:g} vCPUs, which hold {fit:,} of the largest container at a time."
    return warning(detail, more) if fit < _COMFORTABLE_CONTAINERS else ok(detail)

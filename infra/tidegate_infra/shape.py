"""Everything that the stack's resources depend on. Needs neither CDK nor Node.

Two releases with the same `Shape.digest` give templates that differ only in the release that they
register. Going from one to the other takes a registration, and no stack update.
"""

from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.manifest import AssetSpec
from tidegate.model.release import Release
from tidegate.model.virtualenvs import TaskVirtualenv
from tidegate.model.watchers import EventPattern
from tidegate.settings import FILE_NAME, Executor, Settings
from tidegate_infra import locations, packages, sources
from tidegate_infra.cache import fingerprint
from tidegate_infra.locations import Patterns
from tidegate_infra.requirements import requirements_digest
from tidegate_infra.targets import HOST
from tidegate_infra.zips import source_digest

# These reach the functions through the manifest.
_NOT_IN_TEMPLATE = {
    "timezone",
    "schedule_semantics",
    "airflow",
    "start_paused",
    "catchup_from",
    "max_runs_per_hour",
    "max_workers",
    "pools",
    "retention_days",
    "executor",
}

# What the stack's own statements take of each of the workers' two policies.
_OWN_POLICY_CHARS = 1_700
# What the stack's own variables take of a worker's environment, and each created bucket's name.
_OWN_ENVIRONMENT_BYTES = 700
_BUCKET_ENVIRONMENT_BYTES = 75
# The same for the runner, which also has each container profile's network and the ids in it.
_RUNNER_ENVIRONMENT_BYTES = 1_300
_NETWORK_BYTES = 110
_NETWORK_ID_BYTES = 30


@dataclass(frozen=True, kw_only=True)
class Shape:
    settings: Settings
    # By bucket, as the DAGs name it: the key prefixes of its rule, and the keys granted to workers.
    watched: Patterns
    readable: Patterns
    writable: Patterns
    # The buckets in which workers get more than the DAGs name, because the policy was full.
    widened: tuple[str, ...]
    # What watchers and sensors listen to besides S3.
    patterns: tuple[EventPattern, ...]
    queues: tuple[str, ...]
    # Each executor and profile, besides Lambda's, that some task uses.
    remote: tuple[tuple[Executor, str], ...]
    requirements: str | None
    # Each with the profile whose workers need it.
    virtualenvs: tuple[tuple[str, TaskVirtualenv], ...] = ()
    # Tidegate's own source, and the versions of what it bundles and synthesizes with.
    product: str

    @property
    def existing_buckets(self) -> list[str]:
        """The watched buckets that must be there before the stack is deployed."""
        return [bucket for bucket in self.watched if bucket not in self.settings.buckets]

    @property
    def warnings(self) -> list[str]:
        """About `tidegate.toml`: what only some accounts would refuse."""
        return [
            f"profiles.{name}.memory: a new AWS account allows a function "
            f"{limits.NEW_ACCOUNT_LAMBDA_MEMORY:,} MB, and would refuse to deploy "
            f"{profile.memory:,}. `tidegate doctor` looks at yours."
            for name, profile in self.settings.functions.items()
            if profile.memory > limits.NEW_ACCOUNT_LAMBDA_MEMORY
        ]

    def profiles_on(self, executor: Executor) -> list[str]:
        return [profile for kind, profile in self.remote if kind == executor]

    @property
    def digest(self) -> str:
        return fingerprint(
            self.settings.model_dump(mode="json", exclude=_NOT_IN_TEMPLATE),
            [self.watched, self.readable, self.writable],
            [[pattern.id for pattern in self.patterns], self.queues, self.remote],
            [self.requirements, self.product],
            sorted({(profile, virtualenv.key) for profile, virtualenv in self.virtualenvs}),
        )


def shape_of(project: Path, settings: Settings, release: Release) -> Shape:
    _check_environments(settings)
    _check_statements(settings)
    manifest = release.manifest
    watchers = [watcher for asset in manifest.assets for watcher in asset.watchers]
    # Sensors poll any other bucket: the stack changes no bucket's notifications for their sake.
    announcing = {*settings.buckets, *(watcher.bucket for watcher in watchers)}
    sensed = [each for each in manifest.sensed_objects if each.bucket in announcing]
    watched = locations.rule_prefixes([*watchers, *sensed], settings.buckets)
    tasks = [task for dag_id in manifest.dags for task in release.graph(dag_id).tasks]
    written = set(locations.asset_places(asset for task in tasks for asset in task.outlets))
    read = {
        *written,
        *locations.asset_places(asset for task in tasks for asset in task.inlets),
        *locations.asset_places(asset.ref for asset in manifest.assets if _is_examined(asset)),
        *(
            place
            for each in (*watchers, *manifest.sensed_objects)
            for place in locations.places_of(each.bucket, each.key)
        ),
    }
    room = limits.MANAGED_POLICY_CHARS - _OWN_POLICY_CHARS
    readable, wider_reads = locations.policy_patterns(read, settings.buckets, room)
    writable, wider_writes = locations.policy_patterns(written, settings.buckets, room)
    used = {(each.executor, each.profile) for task in tasks for each in task.placements}
    remote = tuple(sorted(each for each in used if each[0] != "lambda"))
    _check_networks(settings, [profile for executor, profile in remote if executor == "container"])
    return Shape(
        settings=settings,
        watched=watched,
        readable=readable,
        writable=writable,
        widened=tuple(sorted({*wider_reads, *wider_writes})),
        patterns=sources.event_patterns(manifest, bucket_rules=len(watched)),
        queues=sources.watched_queues(manifest),
        remote=remote,
        requirements=requirements_digest(project, settings),
        virtualenvs=tuple(
            (each.profile, task.virtualenv)
            for task in tasks
            for each in task.placements
            if task.virtualenv
        ),
        product=fingerprint(
            source_digest("tidegate", "tidegate_functions", "tidegate_infra"),
            packages.pins(with_sdk=False),
            [metadata.version("aws-cdk-lib"), HOST.python, HOST.platform],
        ),
    )


def _is_examined(asset: AssetSpec) -> bool:
    """Its consumers read a watched asset, and its checks read a checked one."""
    watchers = (asset.watchers, asset.event_watchers, asset.queue_watchers, asset.polled_watchers)
    return any(watchers) or asset.checks_file is not None


def _environment_room(settings: Settings) -> int:
    buckets = sum(len(bucket) + _BUCKET_ENVIRONMENT_BYTES for bucket in settings.buckets)
    return limits.LAMBDA_ENVIRONMENT_BYTES - buckets


def _check_networks(settings: Settings, names: list[str]) -> None:
    profiles = [settings.profiles[name] for name in names]
    # The stack's own network has two subnets and a group.
    ids = sum(len(each.subnets) + len(each.security_groups) or 3 for each in profiles)
    size = len(profiles) * _NETWORK_BYTES + ids * _NETWORK_ID_BYTES
    if profiles and size > _environment_room(settings) - _RUNNER_ENVIRONMENT_BYTES:
        raise Invalid(
            f"{FILE_NAME}: the networks of {len(profiles)} container profiles do not fit in "
            f"Lambda's {limits.LAMBDA_ENVIRONMENT_BYTES:,} bytes of variables. Use fewer "
            "profiles, and size tasks with executor_config."
        )


def _check_statements(settings: Settings) -> None:
    for name, profile in settings.profiles.items():
        text = "".join(statement.model_dump_json() for statement in profile.statements)
        if found := locations.NOT_IN_POLICIES.search(text):
            raise Invalid(
                f"{FILE_NAME}: profiles.{name}.statements has {found[0]!r}, and IAM takes no "
                "character past U+00FF. Write ? for each, which matches any one character."
            )


def _check_environments(settings: Settings) -> None:
    room = _environment_room(settings) - _OWN_ENVIRONMENT_BYTES
    for name, profile in settings.profiles.items():
        size = sum(
            len(f'"{key}":"{value}",'.encode()) for key, value in profile.environment.items()
        )
        if size > room:
            raise Invalid(
                f"{FILE_NAME}: profiles.{name}.environment and the names of the `buckets` do not "
                f"fit in Lambda's {limits.LAMBDA_ENVIRONMENT_BYTES:,} bytes of variables."
            )

"""`AssetWatcher`. S3, EventBridge and SQS push their news. Any other trigger is polled."""

from dataclasses import dataclass
from datetime import timedelta

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.sdk.assets.pushed_triggers import PushedTrigger, S3ObjectTrigger
from tidegate.sdk.waits.trigger import BaseEventTrigger

# What Airflow's triggers call the time between two looks.
_INTERVAL_NAMES = ("poke_interval", "poll_interval", "polling_interval", "waiter_delay")
_DEFAULT_INTERVAL = timedelta(minutes=5)


@dataclass(frozen=True)
class AssetWatcher:
    """Turns something that happens outside into events on an asset."""

    name: str
    trigger: object

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not 0 < len(self.name.strip()) <= limits.ID_CHARS:
            raise Invalid(f"A watcher's name is text of 1 to {limits.ID_CHARS} characters.")
        # A provider's trigger gives way to Tidegate's own, where that can do the same.
        if for_watcher := getattr(self.trigger, "for_watcher", None):
            object.__setattr__(self, "trigger", for_watcher())
        if not self.objects and not isinstance(self.trigger, PushedTrigger | BaseEventTrigger):
            raise Invalid(
                f"A watcher cannot use {type(self.trigger).__name__}. Give it an S3ObjectTrigger, "
                "EventBridgeTrigger or SqsSensorTrigger, or a subclass of BaseEventTrigger."
            )

    @property
    def objects(self) -> list[S3ObjectTrigger]:
        """What it watches in S3."""
        return self.trigger.watched_objects() if isinstance(self.trigger, PushedTrigger) else []

    @property
    def interval(self) -> timedelta:
        """How often it is polled, if it is."""
        for given in (getattr(self.trigger, name, None) for name in _INTERVAL_NAMES):
            seconds = given.total_seconds() if isinstance(given, timedelta) else given
            if isinstance(seconds, int | float):
                return timedelta(seconds=max(seconds, limits.SHORTEST_POLL_SECONDS))
        return _DEFAULT_INTERVAL


def watcher_of(uri: str) -> AssetWatcher:
    """What `watch=True` stands for."""
    if not uri.startswith("s3://"):
        raise Invalid(
            f"watch=True needs an s3:// URI, not {uri!r}. "
            "Give the asset an AssetWatcher, or post events to the API."
        )
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return AssetWatcher("watch", S3ObjectTrigger(bucket, key))

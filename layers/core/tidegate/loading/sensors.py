"""What the stack must listen to for its sensors, and which of them deserve a warning."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from tidegate.airflow_compat.overlaps import senses_keys_as_worker
from tidegate.errors import Invalid
from tidegate.loading.problems import Problems
from tidegate.model.manifest import AssetSpec, S3Watcher
from tidegate.model.watchers import EventPattern
from tidegate.scheduling.s3_keys import literal_prefix
from tidegate.sdk.buckets import short_name
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.mapped import MappedOperator
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.providers import is_providers
from tidegate.sensors import AssetEventSensor, BaseSensorOperator, EventBridgeSensor, S3KeySensor
from tidegate.settings import Settings
from tidegate.triggers.eventbridge import EventBridgeTrigger
from tidegate.triggers.s3_keys import WantedKey, common_prefix, wanted_keys

_TEMPLATE = re.compile(r"\{[{%#]")
# Stands for a key that is known only in the run.
_ANY_KEY = "{{ key }}"


class Sensed:
    def __init__(
        self,
        assets: Sequence[AssetSpec],
        settings: Settings,
        problems: Problems,
    ) -> None:
        self._problems = problems
        self._heard = {*settings.buckets, *(w.bucket for asset in assets for w in asset.watchers)}
        self._objects: set[tuple[str, str]] = set()
        self._events: set[EventPattern] = set()

    def add_dag(self, dag: DAG) -> None:
        for task in dag.tasks:
            try:
                self._add(task)
            except Invalid as error:
                self._problems.error(task.defined_at, str(error))

    @property
    def objects(self) -> tuple[S3Watcher, ...]:
        return tuple(S3Watcher(name="sensor", bucket=b, key=k) for b, k in sorted(self._objects))

    @property
    def events(self) -> tuple[EventPattern, ...]:
        return tuple(sorted(self._events, key=lambda pattern: pattern.id))

    def _add(self, task: BaseOperator) -> None:
        kind = task.operator_class
        if not issubclass(kind, BaseSensorOperator):
            return
        given = task.partial_kwargs if isinstance(task, MappedOperator) else vars(task)
        if issubclass(kind, S3KeySensor) or senses_keys_as_worker(kind, given):
            self._add_keys(task, given)
        elif issubclass(kind, EventBridgeSensor):
            self._add_pattern(given)
        elif issubclass(kind, AssetEventSensor) and isinstance(task, MappedOperator):
            raise Invalid("An AssetEventSensor cannot be mapped. Make one for each asset.")
        if kind.execute is BaseSensorOperator.execute:
            if kind.poke is BaseSensorOperator.poke and not task.start_from_trigger:
                raise Invalid(f"{task.operator_name} must define poke(self, context).")
        elif kind.poke is not BaseSensorOperator.poke and _expects_one_execute(kind, given):
            self._problems.warn(
                task.defined_at,
                f"The execute of {task.operator_name} is called again for each poke, as under "
                "mode='reschedule'. Set that mode once what it does is safe to repeat.",
            )

    def _add_pattern(self, given: dict[str, Any]) -> None:
        if "pattern" not in given:
            raise Invalid(
                "The pattern is fixed at the deploy. Give it to partial(), and map match."
            )
        rule = EventBridgeTrigger(given["pattern"], given.get("bus")).event_pattern
        if re.search(r'"[^"]*\{\{', rule.pattern):
            raise Invalid("The pattern is fixed at the deploy. Put what has a template in match=.")
        self._events.add(rule)

    def _add_keys(self, task: BaseOperator, given: dict[str, Any]) -> None:
        for wanted in _keys_of(given):
            bucket = wanted and short_name(wanted.bucket)
            if wanted and bucket:
                self._objects.add((bucket, _covering(wanted)))
            if not bucket:
                self._problems.warn(
                    task.defined_at,
                    f"The bucket of {task.task_id} is known only when it runs, so it may have to "
                    "poll, and its profile needs s3:ListBucket there. Name it in bucket_name.",
                )
            elif bucket not in self._heard:
                self._problems.warn(
                    task.defined_at,
                    f"{task.task_id} will poll, since the stack neither creates nor watches the "
                    f"bucket {bucket}. To have uploads wake it, watch an asset in that bucket.",
                )


def _expects_one_execute(kind: type[BaseOperator], given: dict[str, Any]) -> bool:
    """A provider's `execute` only chooses between poking and deferring."""
    pokes = given.get("mode", "poke") == "poke" and not given.get("deferrable")
    return pokes and not is_providers(kind.execute)


def _keys_of(given: dict[str, Any]) -> Iterator[WantedKey | None]:
    """None for a key whose bucket is not known yet."""
    bucket, keys = given.get("bucket_name"), given.get("bucket_key")
    for each in keys if isinstance(keys, list | tuple) else [keys]:
        key = each if isinstance(each, str) else _ANY_KEY
        if bucket is None:
            unknown = bool(re.match(r"([^/]*//)?[^/]*\{[{%#]", key))
        else:
            unknown = not isinstance(bucket, str) or bool(_TEMPLATE.search(bucket))
        if unknown:
            yield None
        else:
            flags = bool(given.get("wildcard_match")), bool(given.get("use_regex"))
            yield from wanted_keys(bucket, key, *flags)


def _covering(wanted: WantedKey) -> str:
    """A key or glob that takes in all that the sensor may come to want."""
    fixed = _TEMPLATE.split(wanted.key, maxsplit=1)[0]
    if wanted.matching == "exact" and literal_prefix(fixed) == wanted.key:
        return wanted.key
    prefix = literal_prefix(common_prefix(fixed, wanted.matching))
    return f"{prefix}*" if prefix else ""

"""The user code that belongs to assets: checks, polled triggers and partition mappers."""

import inspect

from tidegate.errors import NotFound
from tidegate.model.events import AssetEvent, KnownAsset
from tidegate.model.manifest import AssetRef, alias_id, asset_id
from tidegate.model.orders import CheckOrder, CheckReply, MapperOrder, MapperReply
from tidegate.partitions.resolve import route_with
from tidegate.runtime.context.event_reader import AssetEventView, EventReader
from tidegate.runtime.context.lookups import Lookups
from tidegate.runtime.process.tracebacks import one_line, user_traceback
from tidegate.runtime.session import INTERRUPTIONS, Surroundings
from tidegate.sdk.assets.assets import Asset, AssetAlias, AssetReference, Check
from tidegate.timetables.resolve import resolve_schedule


def run_checks(order: CheckOrder, around: Surroundings) -> CheckReply:
    """In their order, until one fails: a later check may rely on an earlier one."""
    limits, log = around.limits, around.log
    event = around.store.get(AssetEvent.at(order.event_id))
    if event is None:
        raise NotFound(f"There is no asset event {order.event_id}.")
    view = AssetEventView(event, EventReader(Lookups(around.store, around.blobs)))
    step = "Loading the checks"
    with around.dags.open_assets(order) as load_assets:
        try:
            with limits.for_task():
                checks = _checks_of(event.asset, load_assets(), order.file)
            for check in checks:
                step = f"The check {_name(check)}"
                with limits.for_task():
                    result = _result(check, view)
                    passed = result is None or bool(result)
                if not passed:
                    log.error("%s returned %r", step, result)
                    return CheckReply(failure=f"{step} returned {result!r:.100}.")
                log.info("%s passed", step)
        except INTERRUPTIONS:
            raise
        except BaseException as error:
            log.error("%s failed\n%s", step, user_traceback(error))
            return CheckReply(failure=f"{step} failed: {one_line(error)}")
    return CheckReply(failure=None)


def _checks_of(ref: AssetRef, declared: list[Asset], file: str) -> list[Check]:
    for asset in declared:
        if asset.uri == ref.uri and asset.checks:
            return asset.checks
    raise NotFound(
        f"In the worker, {file} gives {ref.name} no checks. "
        "A file must declare the same assets wherever it is imported."
    )


def _name(check: Check) -> str:
    function = getattr(check, "func", check)
    return getattr(function, "__name__", type(function).__name__)


def _result(check: Check, event: AssetEventView) -> object:
    result = check(event)
    if inspect.iscoroutine(result):
        import asyncio  # Slow to import, and seldom needed.

        return asyncio.run(result)
    return result


def ask_mapper(order: MapperOrder, around: Surroundings) -> MapperReply:
    known = around.store.get(KnownAsset.at(order.asset_id))

    def is_meant(named: object) -> bool:
        if isinstance(named, AssetAlias):
            return alias_id(named.name) == order.asset_id
        if isinstance(named, AssetReference):
            return known is not None and named.means(known.ref.name, known.ref.uri)
        return isinstance(named, Asset) and asset_id(named.uri) == order.asset_id

    with around.dags.open(order) as load_dag:
        try:
            mappers = resolve_schedule(load_dag().schedule).partitioned
            if mappers is None:
                raise NotFound(f"In the worker, DAG {order.dag_id} is not partitioned.")
            own = (mapper for named, mapper in mappers.by_asset.items() if is_meant(named))
            return MapperReply(routes=route_with(next(own, mappers.default), order.partition_key))
        except (Exception, SystemExit) as error:
            return MapperReply(error=one_line(error))

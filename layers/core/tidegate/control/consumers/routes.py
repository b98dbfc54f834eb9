"""Which of a consumer's partitions an event leads to."""

from pydantic import ValidationError

from tidegate.control.services import Services
from tidegate.errors import Invalid
from tidegate.model import codec
from tidegate.model.manifest import DagSpec
from tidegate.model.orders import MapperOrder, MapperReply
from tidegate.model.partitions import MapperSpec, Route
from tidegate.model.ticks import CUSTOM
from tidegate.partitions.resolve import route


def mapper_of(consumer: DagSpec, name: int) -> MapperSpec | None:
    partitioning = consumer.assets.partitioning if consumer.assets else None
    return partitioning.mapper_of(name) if partitioning else None


def needs_worker(consumer: DagSpec, name: int) -> bool:
    mapper = mapper_of(consumer, name)
    return mapper is not None and mapper.mapper == CUSTOM


def routes_of(
    services: Services, consumer: DagSpec, code: str, name: int, partition_key: str | None
) -> tuple[Route | None, ...]:
    """None is the one queue of a DAG that is not partitioned.

    Raises `Invalid` with the reason for which the event leads nowhere.
    """
    if (mapper := mapper_of(consumer, name)) is None:
        return (None,)
    if partition_key is None:
        raise Invalid("The DAG is partitioned, and the event has no partition key.")
    if mapper.mapper != CUSTOM:
        routes = route(mapper, partition_key)
    else:
        order = MapperOrder(
            dag_id=consumer.dag_id,
            code=code,
            file=consumer.file,
            asset_id=name,
            partition_key=partition_key,
        )
        routes = _ask_worker(services, order)
    if not routes:
        raise Invalid(f"The key {partition_key!r} maps to no partition.")
    return routes


def _ask_worker(services: Services, order: MapperOrder) -> tuple[Route, ...]:
    try:
        reply = codec.from_plain(MapperReply, services.workers.ask(codec.to_plain(order)))
    except ValidationError:
        raise Invalid("The partition mapper gave no answer.") from None
    if reply.error:
        raise Invalid(reply.error)
    return reply.routes

"""Pools. Their sizes come from `tidegate.toml`, so nothing here changes one."""

from typing import Annotated, Self

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel

from tidegate.control.views.paging import page_of
from tidegate.control.views.pools import pool_sizes, read_pools
from tidegate.errors import NotFound
from tidegate.model import pools as stored
from tidegate_functions.api.filters import fits
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging
from tidegate_functions.api.routing import Name, Router

router = Router()

_ORDERS: Orders[str] = {"id": None, "name": None, "pool": None}


class Pool(BaseModel):
    name: str
    slots: int
    occupied_slots: int
    running_slots: int
    open_slots: int
    scheduled_slots: int
    # A task that has its slots runs at once, and one that waits holds none.
    queued_slots: int = 0
    deferred_slots: int = 0
    include_deferred: bool = False
    description: None = None
    team_name: None = None

    @classmethod
    def of(cls, pool: stored.Pool, size: int) -> Self:
        return cls(
            name=pool.name,
            slots=size,
            occupied_slots=pool.used,
            running_slots=pool.used,
            open_slots=max(size - pool.used, 0),
            scheduled_slots=pool.waiting,
        )


class PoolCollection(Collection):
    pools: list[Pool]


class PoolQuery(ListQuery):
    pool_name_pattern: str | None = None
    pool_name_prefix_pattern: str | None = None


@router.get("/pools", summary="List pools")
def list_pools(query: Annotated[PoolQuery, Query()]) -> PoolCollection:
    def keep(name: str) -> bool:
        return fits(name, query.pool_name_pattern, query.pool_name_prefix_pattern)

    sizes = pool_sizes(router.services)
    page = page_of(sorted(sizes), query.select(keep, _ORDERS))
    found = [Pool.of(pool, sizes[pool.name]) for pool in read_pools(router.services, page.entries)]
    return PoolCollection(pools=found, **paging(page))


@router.get("/pools/<pool_name>", summary="Get a pool")
def get_pool(pool_name: Name) -> Pool:
    sizes = pool_sizes(router.services)
    if pool_name not in sizes:
        raise NotFound(f"tidegate.toml sets no limit for a pool {pool_name!r}.")
    [pool] = read_pools(router.services, [pool_name])
    return Pool.of(pool, sizes[pool_name])

"""Pools: the manifest has their sizes, and the table has who holds their slots."""

from collections.abc import Sequence

from tidegate.control.services import Services
from tidegate.model.pools import Pool


def pool_sizes(services: Services) -> dict[str, int]:
    return services.catalog.deployed().manifest.pools


def read_pools(services: Services, names: Sequence[str]) -> list[Pool]:
    """A pool that no task has used yet has no item."""
    stored = services.store.get_many(map(Pool.at, names))
    return [stored.get(Pool.at(name)) or Pool(name=name) for name in names]

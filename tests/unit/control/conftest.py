from dataclasses import replace

import pytest

from tests.support.world import World
from tidegate.model.partitions import Partitioning
from tidegate.partitions import FixedKeyMapper
from tidegate.partitions.resolve import spec_of

ONE_PARTITION = Partitioning(default=spec_of(FixedKeyMapper("all")))


class PartitionedWorld(World):
    """Each consumer is partitioned, and every event leads to its one partition."""

    def deploy(self, *dags, **settings):
        def partitioned(spec):
            assets = spec.assets and replace(spec.assets, partitioning=ONE_PARTITION)
            return replace(spec, assets=assets)

        super().deploy(*((partitioned(spec), graph) for spec, graph in dags), **settings)

    def post(self, name, **details):
        return super().post(name, partition_key="some", **details)

    def trigger(self, dag_id, **request):
        return super().trigger(dag_id, partition_key="some", **request)

    def delivery(self, event_id, dag_id):
        return super().delivery(event_id, dag_id, "all")


@pytest.fixture(params=[World, PartitionedWorld], ids=["plain", "partitioned"])
def new_world(request):
    """For what must hold of every consumer, partitioned or not."""
    return request.param

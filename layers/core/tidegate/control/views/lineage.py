"""How DAGs, assets and aliases lead to one another."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from tidegate import limits
from tidegate.control.views.reading import read_each
from tidegate.model.conditions import leaves
from tidegate.model.events import AliasLink
from tidegate.model.manifest import AliasSpec, Manifest, alias_id
from tidegate.ports import Reader

EdgeKind = Literal["produces", "triggers", "latest", "reads", "alias"]


@dataclass(frozen=True, order=True)
class Edge:
    """Between nodes, in the direction in which the data flows."""

    source: str
    target: str
    kind: EdgeKind


def dag_node(dag_id: str) -> str:
    return f"dag:{dag_id}"


def asset_node(id: int) -> str:
    return f"asset:{id}"


def alias_links(store: Reader, manifest: Manifest) -> list[AliasLink]:
    """Tasks may give an alias any number of assets, so only some of each are read."""

    def links(alias: AliasSpec) -> list[AliasLink]:
        most = limits.ASSETS_DRAWN_PER_ALIAS
        return list(islice(store.query(AliasLink.of_alias(alias.name), page=most), most))

    return [link for some in read_each(links, manifest.aliases) for link in some]


def edges(manifest: Manifest, links: list[AliasLink]) -> list[Edge]:
    linked = (
        Edge(asset_node(link.asset.id), asset_node(alias_id(link.alias)), "alias") for link in links
    )
    return sorted({*_declared(manifest), *linked})


def _declared(manifest: Manifest) -> Iterator[Edge]:
    for asset in manifest.assets:
        node = asset_node(asset.ref.id)
        yield from (Edge(dag_node(task.dag_id), node, "produces") for task in asset.producers)
        yield from (Edge(node, dag_node(task.dag_id), "reads") for task in asset.readers)
    for alias in manifest.aliases:
        node = asset_node(alias_id(alias.name))
        yield from (Edge(dag_node(task.dag_id), node, "produces") for task in alias.producers)
    for dag in manifest.dags.values():
        for leaf in leaves(dag.assets.condition) if dag.assets else ():
            kind: EdgeKind = "latest" if leaf.latest else "triggers"
            yield Edge(asset_node(leaf.asset_id), dag_node(dag.dag_id), kind)

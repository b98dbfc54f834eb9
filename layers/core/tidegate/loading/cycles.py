"""Orders a graph and finds its cycles, in linear time and without recursion."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def order_and_cycles(edges: Mapping[T, Iterable[T]]) -> tuple[list[T], list[list[T]]]:
    """The nodes, each after those it points to; and cycles, as closed paths that share no node."""
    order: list[T] = []
    cycles: list[list[T]] = []
    seen: set[T] = set()
    for start in edges:
        if start in seen:
            continue
        seen.add(start)
        path, onward, depths = [start], [iter(edges[start])], {start: 0}
        # The path is part of a known cycle up to this depth.
        reported = -1
        while path:
            node = next(onward[-1], None)
            if node is None:
                onward.pop()
                order.append(path.pop())
                del depths[order[-1]]
                reported = min(reported, len(path) - 1)
            elif node not in seen:
                seen.add(node)
                depths[node] = len(path)
                path.append(node)
                onward.append(iter(edges.get(node, ())))
            elif depths.get(node, -1) > reported:
                cycles.append([*path[depths[node] :], node])
                reported = len(path) - 1
    return order, cycles

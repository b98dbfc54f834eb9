"""Running concurrent calls in every order of their table requests that can make a difference."""

from dataclasses import dataclass

from greenlet import getcurrent, greenlet


@dataclass(frozen=True)
class Request:
    partitions: frozenset
    writes: bool = False

    def commutes_with(self, other):
        return not (self.writes or other.writes) or not self.partitions & other.partitions


class TurnTakingStore:
    """Hands control back before each request."""

    def __init__(self, store):
        self._store = store

    def _wait(self, keys, writes=False):
        getcurrent().parent.switch(Request(frozenset(key.partition for key in keys), writes))

    def get(self, key):
        self._wait([key])
        return self._store.get(key)

    def get_many(self, keys):
        keys = list(keys)
        self._wait(keys)
        return self._store.get_many(keys)

    def query(self, prefix, **options):
        self._wait([prefix])
        yield from self._store.query(prefix, **options)

    def listed(self, *arguments, **options):
        return self._store.listed(*arguments, **options)

    def commit(self, writes):
        self._wait([write.record.key for write in writes], writes=True)
        self._store.commit(writes)


def every_interleaving(set_up):
    """`set_up()` gives a world and functions of services. Yields the world after each order.

    Orders that only swap requests that commute are left out, by keeping a sleep set.
    """
    to_explore = [((), frozenset())]
    while to_explore:
        path, asleep = to_explore.pop()
        world, calls = set_up()
        services = world.through(store=TurnTakingStore(world.store))
        actors = [greenlet(call) for call in calls]
        requests = [actor.switch(services) for actor in actors]
        for turn in path:
            requests[turn] = actors[turn].switch()
        while awake := [n for n, actor in enumerate(actors) if not actor.dead and n not in asleep]:
            for position, turn in reversed(list(enumerate(awake))):
                explored = asleep.union(awake[:position])
                sleepers = frozenset(
                    n for n in explored if requests[n].commutes_with(requests[turn])
                )
                to_explore.append(((*path, turn), sleepers))
            path, asleep = to_explore.pop()
            requests[path[-1]] = actors[path[-1]].switch()
        if all(actor.dead for actor in actors):
            yield world

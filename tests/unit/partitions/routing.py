"""Routes a key as the control plane does: by the spec, after a trip through JSON."""

from tidegate.model import codec
from tidegate.model.partitions import MapperSpec
from tidegate.partitions.resolve import route, route_with, spec_of


def routes(mapper, key):
    spec = codec.decode(MapperSpec, codec.encode(spec_of(mapper)))
    return route_with(mapper, key) if spec.mapper == "custom" else route(spec, key)


def only(mapper, key):
    (found,) = routes(mapper, key)
    return found


def keys(mapper, key):
    return [each.key for each in routes(mapper, key)]

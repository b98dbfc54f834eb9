"""What a mapped task or group is mapped over: how many instances, and the arguments of each."""

import inspect
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.lengths import Combined, Fixed, Length, sources
from tidegate.scheduling import lengths
from tidegate.sdk.context import Context
from tidegate.sdk.graph.dependencies import Node
from tidegate.sdk.graph.xcom_arg import XComArg, items_of, sources_in
from tidegate.sdk.templating.placeholders import Placeholder, contents, resolved


class Expansion:
    def sources(self) -> list[Node]:
        raise NotImplementedError

    def length(self) -> Length:
        raise NotImplementedError

    def count(self, context: Context) -> int:
        raise NotImplementedError

    def arguments(self, context: Context, index: int) -> dict[str, Any]:
        raise NotImplementedError

    def written(self) -> Iterator[object]:
        """What stands in the DAG file itself, and so may be a template."""
        raise NotImplementedError


class OverArguments(Expansion):
    """`expand`: every combination, with the last argument changing fastest."""

    def __init__(self, values: Mapping[str, Any], fixed: Collection[str]) -> None:
        if not values:
            raise Invalid("expand() needs an argument to map over, as in expand(day=[1, 2]).")
        for name, value in values.items():
            if name in fixed:
                raise Invalid(f"{name} is given to both partial() and expand(). Keep one.")
            _check_mappable(f"expand({name}=...)", value)
        self._values = dict(values)
        known = [len(value) for value in values.values() if not isinstance(value, XComArg)]
        _check_count(math.prod(known))

    def sources(self) -> list[Node]:
        return sources_in(self._values)

    def written(self) -> Iterator[object]:
        return contents(self._values)

    def length(self) -> Length:
        parts = tuple(map(_length, self._values.values()))
        return parts[0] if len(parts) == 1 else Combined("product", parts)

    def count(self, context: Context) -> int:
        return math.prod(len(_items(value, context)) for value in self._values.values())

    def arguments(self, context: Context, index: int) -> dict[str, Any]:
        first, *others = self._values
        chosen = {}
        for name in reversed(others):
            items = _items(self._values[name], context)
            index, position = divmod(index, len(items))
            chosen[name] = items[position]
        chosen[first] = _items(self._values[first], context)[index]
        return {name: resolved(chosen[name], context) for name in self._values}


class OverDicts(Expansion):
    """`expand_kwargs`: one instance for each dict."""

    def __init__(self, dicts: Any) -> None:
        _check_mappable("expand_kwargs()", dicts)
        if not isinstance(dicts, XComArg):
            if not all(isinstance(each, Mapping | XComArg) for each in dicts):
                raise Invalid("expand_kwargs() takes a list of dicts, or the result of a task.")
            _check_count(len(dicts))
        self._dicts = dicts

    def sources(self) -> list[Node]:
        return sources_in(self._dicts)

    def written(self) -> Iterator[object]:
        return contents(self._dicts)

    def length(self) -> Length:
        return _length(self._dicts)

    def count(self, context: Context) -> int:
        return len(_items(self._dicts, context))

    def arguments(self, context: Context, index: int) -> dict[str, Any]:
        chosen = resolved(_items(self._dicts, context)[index], context)
        if not isinstance(chosen, Mapping) or not all(isinstance(key, str) for key in chosen):
            raise Invalid(f"expand_kwargs() needs dicts with text keys, not {chosen!r:.80}.")
        return dict(chosen)


class Nested(Expansion):
    """Mapped groups within one another: each instance of the outer has all of the inner's."""

    def __init__(self, levels: Sequence[Expansion]) -> None:
        self.levels = levels
        if not list(sources(self.length())):
            _check_count(lengths.resolve(self.length(), {}) or 0)

    def sources(self) -> list[Node]:
        return [source for level in self.levels for source in level.sources()]

    def length(self) -> Length:
        return Combined("product", tuple(level.length() for level in self.levels))


def levels_of(expansion: Expansion | None) -> Sequence[Expansion]:
    """From the outside in."""
    if isinstance(expansion, Nested):
        return expansion.levels
    return [expansion] if expansion else []


def width(levels: Sequence[Expansion], context: Context) -> int:
    return math.prod(level.count(context) for level in levels)


@dataclass(frozen=True)
class MappedArgument(Placeholder):
    """What the function of a mapped group gets in place of each mapped value."""

    expansion: Expansion
    name: str
    default: Any = inspect.Parameter.empty

    def sources(self) -> list[Node]:
        return self.expansion.sources()

    def resolve(self, context: Context) -> Any:
        levels = levels_of(context["task"].expansion)
        if self.expansion not in levels:
            raise Invalid(f"{self.name} belongs to a mapped group, and this task is outside it.")
        depth = levels.index(self.expansion)
        index = context["ti"].map_index // width(levels[depth + 1 :], context)
        if depth:
            index %= self.expansion.count(context)
        value = self.expansion.arguments(context, index).get(self.name, self.default)
        if value is inspect.Parameter.empty:
            raise Invalid(f"expand_kwargs() gave this instance no value for {self.name}.")
        context["ti"].mapped_input[self.name] = value
        return value


def nested_mapping(name: str) -> str:
    return (
        f"Mapping {name} inside a mapped group is not supported, in Airflow either. Only a group "
        "can be mapped there, over a list or the result of a task outside. Map over the "
        "combinations, or loop inside one task."
    )


def _check_mappable(what: str, value: object) -> None:
    if isinstance(value, MappedArgument):
        raise Invalid(nested_mapping(value.name))
    if isinstance(value, str | bytes) or not isinstance(value, XComArg | Sequence | Mapping):
        raise Invalid(
            f"{what} takes a list, a dict or the result of a task, not {type(value).__name__}. "
            "Give a value that all instances share to partial()."
        )


def _check_count(count: int) -> None:
    if count > limits.INSTANCES_PER_TASK:
        raise Invalid(
            f"This maps to {count:,} instances. The limit is {limits.INSTANCES_PER_TASK:,}. "
            "Give each instance a batch."
        )


def _length(value: Any) -> Length:
    return value.length() if isinstance(value, XComArg) else Fixed(len(value))


def _items(value: Any, context: Context) -> Sequence[Any]:
    return value.items(context) if isinstance(value, XComArg) else items_of(value)

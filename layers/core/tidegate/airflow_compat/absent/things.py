"""Takes the place of a class, function or object, for as long as code only refers to it."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, Self

from tidegate.errors import Refused
from tidegate.sdk.secrets.variables import is_importing
from tidegate.sdk.unsupported import not_supported

# These only describe a query, which files often do long before a task would run it.
_OF_COLUMNS = {"asc", "desc", "in_", "is_", "is_not", "isnot", "like", "not_in", "notin_"}


class Absent:
    """It can be a base class, an annotation or a decorator, and nothing is an instance of it."""

    def __init__(self, name: str) -> None:
        self.__name = name
        self.__name__ = name.rpartition(".")[2]

    def __repr__(self) -> str:
        return f"<{self.__name}, which is not supported>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _OF_COLUMNS:
            return lambda *_args, **_kwargs: self
        return Absent(f"{self.__name}.{name}")

    def __call__(self, *args: Any, **kwargs: Any) -> Callable[..., NoReturn]:
        if len(args) == 1 and not kwargs and inspect.isfunction(args[0]) and is_importing():
            return functools.wraps(args[0])(lambda *_args, **_kwargs: self.__fail())
        return self.__fail()

    def __mro_entries__(self, _bases: object) -> tuple[type, ...]:
        return (type(self.__name__, (), {"__new__": self.__fail}),)

    def __instancecheck__(self, _other: object) -> bool:
        return False

    def __getitem__(self, _other: object) -> Self:
        return self

    def __fail(self, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise Refused(not_supported(self.__name))

    __subclasscheck__ = __instancecheck__
    __or__ = __ror__ = __getitem__
    __enter__ = __exit__ = __iter__ = __str__ = __fspath__ = __fail
    __lt__ = __le__ = __gt__ = __ge__ = __fail

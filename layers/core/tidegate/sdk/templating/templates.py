"""Jinja templates in a task's arguments. Jinja is imported only once there is one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_MARKS = ("{{", "{%", "{#")


@dataclass(frozen=True)
class LiteralValue:
    value: Any


def literal(value: Any) -> LiteralValue:
    """Pass a value to a templated argument as it is."""
    return LiteralValue(value)


def render(value: Any, context: Mapping[str, Any], task: Any, environment: Any = None) -> Any:
    """One value that holds no others. `task` gives the `dag` and the `template_ext`."""
    if isinstance(value, LiteralValue):
        return value.value
    if not isinstance(value, str) or not _is_template(value, task):
        return value
    from tidegate.sdk.templating.jinja import rendered

    return rendered(value, context, task, environment)


def check_template(text: str, task: Any) -> None:
    """Raises `Invalid` for bad syntax, an unknown filter, a removed name or a missing file."""
    if _is_template(text, task):
        from tidegate.sdk.templating.jinja import check

        check(text, task)


def template_source(text: str, task: Any) -> str:
    """The text of the file that it names, if that can be read. `check_template` tells if not."""
    if names_file(text, task):
        from tidegate.sdk.templating.jinja import source_of

        with suppress(OSError, UnicodeDecodeError):
            return source_of(text, task)
    return text


def template_file(text: str, task: Any) -> str | None:
    """The path of the file that it names, if there is one."""
    from tidegate.sdk.templating.jinja import environment_of

    environment = environment_of(task)
    with suppress(OSError, UnicodeDecodeError):
        return environment.loader.get_source(environment, text)[1] if environment.loader else None
    return None


def names_file(text: str, task: Any) -> bool:
    endings = getattr(task, "template_ext", None) or ()
    return text.endswith(endings if isinstance(endings, str) else tuple(endings))


def is_native(task: Any) -> bool:
    own = getattr(task, "render_template_as_native_obj", None)
    return bool(getattr(task.dag, "render_template_as_native_obj", False) if own is None else own)


def _is_template(text: str, task: Any) -> bool:
    return (
        any(mark in text for mark in _MARKS)
        or names_file(text, task)
        # With these, text that has none of the usual marks may change too.
        or is_native(task)
        or bool(getattr(task.dag, "jinja_environment_kwargs", None))
    )

"""A DAG's sandboxed Jinja environment. Only `templates` imports this, and only when needed."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
from jinja2.meta import find_undeclared_variables
from jinja2.nativetypes import NativeEnvironment, NativeTemplate
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from tidegate.errors import Invalid
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.context import AIRFLOW2_KEYS, removed
from tidegate.sdk.home.old_paths import in_this_home
from tidegate.sdk.templating.templates import is_native, names_file

_TASK_CONTEXT = "__task_context__"
_DATE_KEYS = (
    *("logical_date", "data_interval_start", "data_interval_end"),
    *("ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz"),
)


def _formatting(pattern: str) -> Callable[[datetime | None], str | None]:
    return lambda moment: None if moment is None else moment.strftime(pattern)


_FILTERS = {
    "ds": _formatting("%Y-%m-%d"),
    "ds_nodash": _formatting("%Y%m%d"),
    "ts": lambda moment: None if moment is None else moment.isoformat(),
    "ts_nodash": _formatting("%Y%m%dT%H%M%S"),
    "ts_nodash_with_tz": _formatting("%Y%m%dT%H%M%S%z"),
}


class _NoDate(jinja2.StrictUndefined):
    """Fails where it is used, but lets a template ask `{% if logical_date %}`."""

    def __bool__(self) -> bool:  # type: ignore[override]
        return False


class _Scope(Context):
    """Takes each name from the task's context when it is used, since some cost a request."""

    def resolve_or_missing(self, key: str) -> Any:
        context = self.parent.get(_TASK_CONTEXT, {})
        if key in self.vars or key in self.parent or key not in context:
            return super().resolve_or_missing(key)
        return context.get(key, missing)


class _Text(SandboxedEnvironment):
    context_class = _Scope


class _Native(NativeEnvironment, _Text):
    template_class = NativeTemplate


def _compiled(text: str, task: Any, given: jinja2.Environment | None = None) -> jinja2.Template:
    environment = given or environment_of(task)
    try:
        if names_file(text, task):
            return environment.get_template(text)
        return environment.from_string(text)
    except jinja2.TemplateNotFound:
        raise Invalid(
            f"There is no template file {text!r} beside the DAG file or in template_searchpath. "
            "If it is not meant as one, end it with a space or wrap it in literal()."
        ) from None
    except jinja2.TemplateSyntaxError as error:
        raise Invalid(
            f"The template {_shown(text)} has an error in line {error.lineno}: {error.message}"
        ) from None
    except UnicodeDecodeError:
        raise Invalid(f"The template file {text!r} is not UTF-8.") from None


def source_of(text: str, task: Any) -> str:
    """The template itself, or that of the file which it names."""
    if not names_file(text, task):
        return text
    environment = environment_of(task)
    return environment.loader.get_source(environment, text)[0] if environment.loader else text


def check(text: str, task: Any) -> None:
    _compiled(text, task)
    source = source_of(text, task)
    if is_airflow2() or not any(name in source for name in AIRFLOW2_KEYS):
        return
    environment = environment_of(task)
    used = find_undeclared_variables(environment.parse(source)) - environment.globals.keys()
    if keys := sorted(used & AIRFLOW2_KEYS.keys()):
        raise Invalid(f"The template {_shown(text)} uses {removed(keys[0])}")


def rendered(
    text: str, context: Mapping[str, Any], task: Any, environment: jinja2.Environment | None = None
) -> Any:
    absent = {key: _no_date(key) for key in _DATE_KEYS if context.get(key, missing) is None}
    try:
        template = _compiled(text, task, environment)
        result = template.render({**context, **absent, _TASK_CONTEXT: context})
        # A native template hands back what is undefined, where any other would fail on it.
        return str(result) if isinstance(result, jinja2.Undefined) else result
    except jinja2.TemplateError as error:
        raise Invalid(f"The template {_shown(text)} cannot be rendered: {error}") from None


def _no_date(key: str) -> _NoDate:
    return _NoDate(
        f"this run has no {key}. A run that assets start, or that is triggered without a logical "
        "date, has no dates. Use dag_run.run_after, as in {{ dag_run.run_after | ds }}."
    )


def environment_of(task: Any) -> jinja2.Environment:
    dag = task.dag
    # The DAG file's folder, and that of the helper which made the DAG.
    homes = [Path(file).parent for file in (dag.fileloc, dag.defined_at.file)] if dag else [Path()]
    folders = getattr(dag, "template_searchpath", None) or ()
    folders = [folders] if isinstance(folders, str | Path) else folders
    beside = (home / each for home in homes for each in (".", *folders))
    places = list(dict.fromkeys([*beside, *filter(None, map(in_this_home, folders))]))
    options = {
        "loader": jinja2.FileSystemLoader(places, "utf-8-sig"),
        "undefined": getattr(dag, "template_undefined", None) or jinja2.StrictUndefined,
        "extensions": ["jinja2.ext.do"],
        **(getattr(dag, "jinja_environment_kwargs", None) or {}),
    }
    environment = (_Native if is_native(task) else _Text)(**options)
    environment.globals.update(getattr(dag, "user_defined_macros", None) or {})
    environment.filters.update(_FILTERS | (getattr(dag, "user_defined_filters", None) or {}))
    return environment


def _shown(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:77]}...")

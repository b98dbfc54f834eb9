"""How operators and notifiers fill in their `template_fields`.

Providers override and call these methods, the private ones too, so all have Airflow's signatures.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from types import MappingProxyType, SimpleNamespace
from typing import Any

from tidegate.sdk.context import Context
from tidegate.sdk.templating import templates
from tidegate.sdk.templating.placeholders import Placeholder, replace_contents


class Templater:
    # The attributes that may hold templates, and the results of other tasks.
    template_fields: Sequence[str] = ()
    # A value with one of these endings names a file that holds the template.
    template_ext: Sequence[str] = ()
    template_fields_renderers: Mapping[str, str] = MappingProxyType({})
    # By id, the values that came from other tasks or from mapping: data, and never templates.
    _not_templates: Mapping[int, object] = MappingProxyType({})

    def template_names(self) -> Sequence[str]:
        return _names(self.template_fields)

    def get_template_env(self, dag: Any = None) -> Any:
        from tidegate.sdk.templating.jinja import environment_of

        return environment_of(self._template_owner(dag))

    def prepare_template(self) -> None:
        """Runs once the fields hold the text of their files, and before they are rendered."""

    def resolve_template_files(self) -> None:
        def source(value: object) -> object:
            is_text = isinstance(value, str) and id(value) not in self._not_templates
            return templates.template_source(str(value), owner) if is_text else value

        owner = self._template_owner()
        for name in self.template_names():
            if isinstance(value := getattr(self, name, None), str):
                setattr(self, name, source(value))
            elif isinstance(value, list):
                setattr(self, name, list(map(source, value)))
        self.prepare_template()

    def render_template_fields(self, context: Context, jinja_env: Any = None) -> None:
        self._do_render_template_fields(self, self.template_names(), context, jinja_env, set())

    def render_template(
        self,
        content: Any,
        context: Context,
        jinja_env: Any = None,
        seen_oids: set[int] | None = None,
    ) -> Any:
        """A filled-in copy. `seen_oids` are the objects that `content` lies within."""
        owner, within = self._template_owner(context.get("dag")), seen_oids or set()

        def fill(value: Any) -> Any:
            if isinstance(value, Placeholder):
                return value.resolve(context)
            if id(value) in self._not_templates or id(value) in within:
                return value
            if not self._may_have_fields(value):
                return templates.render(value, context, owner, jinja_env)
            nested = copy.copy(value)
            self._render_nested_template_fields(nested, context, jinja_env, within | {id(value)})
            return nested

        return replace_contents(content, fill)

    def _do_render_template_fields(
        self,
        parent: Any,
        template_fields: Iterable[str],
        context: Context,
        jinja_env: Any,
        seen_oids: set[int],
    ) -> None:
        for name in template_fields:
            value = getattr(parent, name)
            if _makes_its_value(value):
                filled = value(context=context, jinja_env=jinja_env or self.get_template_env())
            else:
                filled = self.render_template(value, context, jinja_env, seen_oids | {id(parent)})
            # A field may be a property with no setter.
            if filled is not value and not (isinstance(value, list | dict) and not value):
                setattr(parent, name, filled)

    def _render_nested_template_fields(
        self, value: Any, context: Context, jinja_env: Any, seen_oids: set[int]
    ) -> None:
        names = _names(getattr(value, "template_fields", ()))
        self._do_render_template_fields(value, names, context, jinja_env, seen_oids)

    def _may_have_fields(self, value: object) -> bool:
        if isinstance(value, type | templates.LiteralValue) or not hasattr(value, "__dict__"):
            return False
        if hasattr(type(value), "template_fields") or "template_fields" in vars(value):
            return True
        # Such a subclass knows the fields of other libraries' objects, as of Kubernetes' models.
        nested = type(self)._render_nested_template_fields
        return nested is not Templater._render_nested_template_fields and not isinstance(value, str)

    def _template_owner(self, dag: Any = None) -> Any:
        """What gives a template its DAG and its file endings."""
        if getattr(self, "dag", None):
            return self
        native = getattr(self, "render_template_as_native_obj", None)
        return SimpleNamespace(
            dag=dag, template_ext=self.template_ext, render_template_as_native_obj=native
        )


def _makes_its_value(field: Any) -> bool:
    """Any other function is for the operator to call, as a sensor's `match` is."""
    if not callable(field) or isinstance(field, Placeholder | type):
        return False
    try:
        signature(field).bind(context=None, jinja_env=None)
    except (TypeError, ValueError):
        return False
    return True


def _names(fields: Sequence[str]) -> Sequence[str]:
    return [fields] if isinstance(fields, str) else fields

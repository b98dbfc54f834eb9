"""A callback with templated fields."""

import logging
from collections.abc import Sequence
from types import SimpleNamespace

from tidegate.sdk.context import Context
from tidegate.sdk.templating.templates import with_fields_rendered


class BaseNotifier:
    """Write `notify`, and give an instance wherever a callback is asked for."""

    template_fields: Sequence[str] = ()
    template_ext: Sequence[str] = ()

    def __init__(self, context: Context | None = None) -> None:
        self.context = context or Context()

    @property
    def log(self) -> logging.Logger:
        return logging.getLogger("airflow.task")

    def notify(self, context: Context) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define notify(self, context).")

    def __call__(self, context: Context) -> None:
        # Its templates can use its own fields, as in Airflow.
        scope = Context({name: getattr(self, name) for name in self.template_fields} | context)
        owner = SimpleNamespace(dag=context.get("dag"), template_ext=self.template_ext)
        with_fields_rendered(self, scope, owner).notify(context)

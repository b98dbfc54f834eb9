"""A callback with templated fields."""

import copy
from collections.abc import Generator
from typing import Any, Self

from tidegate.sdk.context import Context
from tidegate.sdk.logs import Logs
from tidegate.sdk.templating.templater import Templater


class BaseNotifier(Templater, Logs):
    """Write `notify`, and give an instance wherever a callback is asked for."""

    def __init__(self, context: Context | None = None) -> None:
        super().__init__()
        self.context = context or Context()

    def notify(self, context: Context) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define notify(self, context).")

    async def async_notify(self, context: Context) -> None:
        self.notify(context)

    def __call__(self, context: Context) -> None:
        self._prepared_for(context).notify(context)

    def __await__(self) -> Generator[Any, None, None]:
        return self._prepared_for(self.context).async_notify(self.context).__await__()

    def _prepared_for(self, context: Context) -> Self:
        prepared = copy.copy(self)
        # Its templates can use its own fields, as in Airflow.
        own = {name: getattr(self, name) for name in self.template_names()}
        prepared.render_template_fields(Context(own | context))
        return prepared

"""An operator whose work is a coroutine."""

from typing import Any

from tidegate.sdk.context import Context
from tidegate.sdk.graph.operator import BaseOperator


class BaseAsyncOperator(BaseOperator):
    """A subclass defines `aexecute`."""

    @property
    def is_async(self) -> bool:
        return True

    async def aexecute(self, context: Context) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define aexecute(self, context).")

    def execute(self, context: Context) -> Any:
        import asyncio  # Slow to import, and seldom needed.

        return asyncio.run(self.aexecute(context))

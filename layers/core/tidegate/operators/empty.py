"""A task that does nothing."""

from tidegate.sdk.context import Context
from tidegate.sdk.graph.operator import BaseOperator


class EmptyOperator(BaseOperator):
    """Joins branches, or publishes its outlets."""

    def execute(self, context: Context) -> None:
        return None

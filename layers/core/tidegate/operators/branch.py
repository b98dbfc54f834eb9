"""Tasks that let a function decide what runs after them."""

from typing import Any

from tidegate.operators.python import PythonOperator
from tidegate.sdk.context import Context
from tidegate.sdk.graph.branching import BaseBranchOperator, Branches, SkipMixin


class BranchPythonOperator(BaseBranchOperator, PythonOperator):
    """The function returns the ids of the tasks or groups to follow."""

    def choose_branch(self, context: Context) -> Branches:
        branches: Branches = PythonOperator.execute(self, context)
        return branches


class ShortCircuitOperator(PythonOperator, SkipMixin):
    """If the function returns something false, all that follows is skipped, but for teardowns."""

    def __init__(self, *, ignore_downstream_trigger_rules: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ignore_downstream_trigger_rules = ignore_downstream_trigger_rules

    def execute(self, context: Context) -> Any:
        condition = super().execute(context)
        if not condition:
            everything = self.ignore_downstream_trigger_rules
            following = self.get_flat_relatives() if everything else self.downstream_list
            self.log.info("The result is %r, so the tasks that follow are skipped", condition)
            self.skip(context["ti"], [task for task in following if not task.is_teardown])
        return condition

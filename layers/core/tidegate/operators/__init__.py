"""Ready-made tasks."""

from tidegate.operators.bash import BashOperator
from tidegate.operators.branch import BranchPythonOperator, ShortCircuitOperator
from tidegate.operators.empty import EmptyOperator
from tidegate.operators.hitl import (
    ApprovalOperator,
    HITLBranchOperator,
    HITLEntryOperator,
    HITLOperator,
    request_input,
)
from tidegate.operators.latest_only import LatestOnlyOperator
from tidegate.operators.other_python import (
    BranchExternalPythonOperator,
    BranchPythonVirtualenvOperator,
    ExternalPythonOperator,
    PythonVirtualenvOperator,
)
from tidegate.operators.python import PythonOperator
from tidegate.operators.time_branch import BranchDateTimeOperator, BranchDayOfWeekOperator, WeekDay
from tidegate.operators.trigger_dagrun import TriggerDagRunOperator

__all__ = [
    "ApprovalOperator",
    "BashOperator",
    "BranchDateTimeOperator",
    "BranchDayOfWeekOperator",
    "BranchExternalPythonOperator",
    "BranchPythonOperator",
    "BranchPythonVirtualenvOperator",
    "EmptyOperator",
    "ExternalPythonOperator",
    "HITLBranchOperator",
    "HITLEntryOperator",
    "HITLOperator",
    "LatestOnlyOperator",
    "PythonOperator",
    "PythonVirtualenvOperator",
    "ShortCircuitOperator",
    "TriggerDagRunOperator",
    "WeekDay",
    "request_input",
]

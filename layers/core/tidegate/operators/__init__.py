"""Ready-made tasks."""

from tidegate.operators.empty import EmptyOperator
from tidegate.operators.python import PythonOperator

__all__ = ["EmptyOperator", "PythonOperator"]

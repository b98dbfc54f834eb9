"""Lets DAG files import from `airflow`, whether or not Airflow is installed."""

from tidegate.airflow_compat.importer import airflow_names

__all__ = ["airflow_names"]

"""Paths that only Airflow 2 has."""

MODULES: dict[str, tuple[str, ...]] = {}

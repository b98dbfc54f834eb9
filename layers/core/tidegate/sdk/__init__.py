"""What DAG authors import, by way of `tidegate` or `airflow.sdk`. Standard library only."""

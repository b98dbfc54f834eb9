"""Airflow 3's data-aware scheduling, serverless on AWS."""

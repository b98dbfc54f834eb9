"""What `airflow.configuration.conf` gives, and whether the project is written for Airflow 2."""

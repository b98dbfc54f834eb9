"""What only Airflow 2 has, and works here."""

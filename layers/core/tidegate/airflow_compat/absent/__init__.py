"""What Airflow has and cannot work here. Importing it is a warning, and using it fails."""

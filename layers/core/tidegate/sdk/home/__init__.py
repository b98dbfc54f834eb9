"""An Airflow home: the folders that ship, how their files are imported, and their plugins."""

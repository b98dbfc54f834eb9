from pathlib import Path

from gusty import create_dag

# Like Airflow, the loader skips a file that does not have the word airflow.
dag = create_dag(str(Path(__file__).with_name("gusty_orders")), latest_only=False)

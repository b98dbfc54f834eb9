from pathlib import Path

from gusty import create_dag

# gusty builds an Airflow DAG from the files of a folder.
dag = create_dag(str(Path(__file__).with_name("gusty_orders")), latest_only=False)

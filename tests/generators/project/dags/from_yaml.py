from pathlib import Path

from dagfactory import load_yaml_dags

# Like Airflow, the loader skips a file that does not have the word airflow.
load_yaml_dags(globals_dict=globals(), dags_folder=str(Path(__file__).with_name("factory")))

from pathlib import Path

from airflow.sdk import DAG, task
from cosmos import DbtDag, DbtTaskGroup, ProfileConfig, ProjectConfig

SHOP = Path(__file__).parents[1] / "include" / "shop"
project = ProjectConfig(SHOP, dbt_vars={"least": 10}, install_dbt_deps=False)
profile = ProfileConfig("shop", "dev", profiles_yml_filepath=SHOP / "profiles.yml")

whole = DbtDag(dag_id="dbt_whole", project_config=project, profile_config=profile)

with DAG("dbt_group", max_active_tasks=1):

    @task
    def regulars():
        import os

        import duckdb

        with duckdb.connect(os.environ["SHOP_DATABASE"]) as database:
            return database.sql("select customer from regulars").fetchall()

    DbtTaskGroup("shop", project_config=project, profile_config=profile) >> regulars()

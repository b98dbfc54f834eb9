"""The common.sql and Postgres providers, and what moves rows to and from S3."""

from pathlib import Path
from tempfile import NamedTemporaryFile

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.operators.s3 import S3CreateBucketOperator
from airflow.providers.amazon.aws.transfers.s3_to_sql import S3ToSqlOperator
from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer
from airflow.providers.common.sql.operators.sql import (
    BranchSQLOperator,
    SQLCheckOperator,
    SQLExecuteQueryOperator,
    SQLInsertRowsOperator,
    SQLIntervalCheckOperator,
    SQLTableCheckOperator,
    SQLThresholdCheckOperator,
    SQLValueCheckOperator,
)
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, BaseHook, Connection, task

ON_WAREHOUSE = {"conn_id": "warehouse"}


def filled(table):
    return SQLExecuteQueryOperator(
        task_id="fill",
        sql=[
            f"CREATE TABLE {table} (id int, price numeric, day date)",
            f"INSERT INTO {table} VALUES (1, 2.25, '2026-01-01'), (2, 4, '2026-01-02')",
        ],
    )


with DAG("sql_checks", default_args=ON_WAREHOUSE):
    count = "SELECT count(*) FROM checked"
    filled("checked") >> [
        SQLCheckOperator(task_id="any", sql=count),
        SQLCheckOperator(task_id="none", sql=f"{count} WHERE id > 9"),
        SQLValueCheckOperator(task_id="value", sql=count, pass_value="{{ 1 + 1 }}"),
        SQLThresholdCheckOperator(task_id="range", sql=count, min_threshold=1, max_threshold=count),
        SQLTableCheckOperator(
            task_id="table", table="checked", checks={"rows": {"check_statement": "COUNT(*) = 2"}}
        ),
        SQLIntervalCheckOperator(
            task_id="interval",
            table="checked",
            date_filter_column="day",
            metrics_thresholds={"COUNT(*)": 2},
            ignore_zero=False,
        ),
        SqlSensor(task_id="there", sql=count),
        SqlSensor(task_id="bad", sql=count, failure=lambda rows: rows == 2),
        SqlSensor(task_id="late", sql="SELECT 0", timeout=1, poke_interval=1, soft_fail=True),
        branch := BranchSQLOperator(
            task_id="branch",
            sql="SELECT count(*) > 1 FROM checked",
            follow_task_ids_if_true=["many"],
            follow_task_ids_if_false=["few"],
        ),
    ]
    branch >> [EmptyOperator(task_id="many"), EmptyOperator(task_id="few")]


with DAG("sql_values", default_args=ON_WAREHOUSE):

    @task
    def kinds(rows):
        return [[type(value).__name__, str(value)] for value in rows[0]]

    @task.sql
    def by_decorator():
        return "SELECT id FROM priced WHERE '{{ task.task_id }}' = 'by_decorator' ORDER BY id"

    @task
    def through_connections():
        hooks = [BaseHook.get_hook("warehouse"), Connection.get("warehouse").get_hook()]
        return [[type(hook).__name__, hook.get_first("SELECT 1")[0]] for hook in hooks]

    @task
    def copied():
        with NamedTemporaryFile("r") as file:
            PostgresHook("warehouse").copy_expert("COPY priced (id) TO STDOUT", file.name)
            return file.read()

    read = SQLExecuteQueryOperator(
        task_id="read", sql="SELECT * FROM priced", show_return_value_in_logs=True
    )
    each = SQLExecuteQueryOperator.partial(
        task_id="each", sql="SELECT id FROM priced WHERE id = %(id)s"
    ).expand(parameters=[{"id": 1}, {"id": 2}])
    split = SQLExecuteQueryOperator(
        task_id="split", sql="SELECT 1; SELECT 2;", split_statements=True, return_last=False
    )
    filled("priced") >> [read, each, split, by_decorator(), copied()]
    kinds(read.output)
    through_connections()
    SQLExecuteQueryOperator(task_id="unknown", conn_id="nowhere", sql="SELECT 1")


with DAG("sql_transfers", default_args={**ON_WAREHOUSE, "aws_conn_id": "lake"}):

    @task
    def upload():
        S3Hook("lake").load_string("5\n6\n", "ids.csv", "rows")

    def parse(path):
        return [[int(line)] for line in Path(path).read_text().split()]

    def transfer(task_id, **options):
        return GenericTransfer(
            task_id=task_id,
            sql="SELECT id FROM source ORDER BY id",
            source_conn_id="warehouse",
            destination_conn_id="warehouse",
            destination_table="target",
            preoperator="CREATE TABLE IF NOT EXISTS target (id int)",
            **options,
        )

    (
        filled("source")
        >> transfer("at_once")
        >> transfer("by_pages", page_size=1)
        >> SQLInsertRowsOperator(task_id="insert", table_name="target", rows=[(3,), (4,)])
        >> S3CreateBucketOperator(task_id="bucket", bucket_name="rows")
        >> upload()
        >> S3ToSqlOperator(
            task_id="from_s3",
            s3_bucket="rows",
            s3_key="ids.csv",
            table="target",
            sql_conn_id="warehouse",
            parser=parse,
        )
        >> SQLExecuteQueryOperator(task_id="read", sql="SELECT id FROM target ORDER BY id")
    )

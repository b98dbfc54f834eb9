import pytest

from tests.support.projects import load
from tidegate.sdk.buckets import BUCKETS_VARIABLE
from tidegate.settings import Settings
from tidegate.triggers.s3_keys import WantedKey

GOOD = """
from airflow.sdk import DAG, Asset, RetryRule, task
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.sensors.base import BaseSensorOperator
class Submits(BaseSensorOperator):
    def poke(self, context): return True
    def execute(self, context): return super().execute(context)
with DAG("d", schedule=Asset("s3://lake/raw/", watch=True)):
    S3KeySensor(task_id="a", bucket_key="s3://sales/in/{{ ds }}.csv", deferrable=True)
    S3KeySensor(task_id="b", bucket_name="lake", bucket_key=["_OK", "x/*.gz"], wildcard_match=True)
    S3KeySensor(task_id="c", bucket_name="theirs", bucket_key="flag")
    S3KeySensor(task_id="e", bucket_key="s3://{{ params.bucket }}/flag")
    Submits(task_id="f")
    RetryRule("no_such_package.Error")
    S3KeySensor.partial(task_id="g", bucket_name="parts").expand(bucket_key=["a", "b"])
"""
BAD = """
from airflow.sdk import DAG, BaseSensorOperator
from tidegate.sensors import *
with DAG("d"):
    EventBridgeSensor(task_id="a", pattern={"detail": {"day": ["{{ ds }}"]}})
    S3KeySensor(task_id="b", bucket_key="no/bucket")
    S3KeySensor(task_id="c", bucket_key="s3://b/k", aws_conn_id="other")
    BaseSensorOperator(task_id="e")
"""


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    settings = Settings(buckets=("sales", "parts"))
    return load(tmp_path_factory.mktemp("project"), {"d.py": GOOD}, settings)


def says(problems, expected):
    assert [problem.line for problem in problems] == list(expected), problems
    assert all(expected[problem.line] in problem.message for problem in problems), problems


def test_the_manifest_has_what_is_fixed_of_each_key(loaded):
    assert [(each.bucket, each.key) for each in loaded.release.manifest.sensed_objects] == [
        ("lake", "_OK*"),
        ("lake", "x/*"),
        ("parts", ""),
        ("sales", "in/*"),
        ("theirs", "flag"),
    ]


def test_check_warns_of_what_will_poll_repeat_or_never_match(loaded):
    says(loaded.warnings, {10: "will poll", 11: "known only", 12: "again", 13: "never matches"})


@pytest.mark.parametrize(
    ("wanted", "announced"),
    [
        (WantedKey("sales", "in/2026.csv", "exact"), True),
        (WantedKey("sales-1a2b", "in/2026/*", "glob"), True),
        (WantedKey("sales", r"in/\d+", "regex"), True),
        (WantedKey("sales", "out/2026.csv", "exact"), False),
        (WantedKey("sales", "*.csv", "glob"), False),
        (WantedKey("lake", "raw/a", "exact"), True),
        (WantedKey("theirs", "flag", "exact"), False),
    ],
)
def test_a_key_is_pushed_only_where_the_stack_hears_of_it(loaded, monkeypatch, wanted, announced):
    monkeypatch.setenv(BUCKETS_VARIABLE, '{"sales": "sales-1a2b"}')
    assert wanted.is_announced(loaded.release.manifest) is announced


def test_check_refuses_a_sensor_that_could_never_work(tmp_path):
    errors = load(tmp_path, {"d.py": BAD}).errors
    says(errors, {4: "match=", 5: "bucket_name", 6: "aws_conn_id", 7: "define poke"})


def test_a_dag_or_task_that_the_project_lacks_is_warned_of(tmp_path):
    source = """
        from airflow.sdk import DAG
        from tidegate.operators import EmptyOperator, TriggerDagRunOperator
        from tidegate.sensors import ExternalTaskSensor

        with DAG("sales"):
            EmptyOperator(task_id="load")
        with DAG("d"):
            TriggerDagRunOperator(task_id="a", trigger_dag_id="nothing")
            TriggerDagRunOperator(task_id="b", trigger_dag_id="{{ params.which }}")
            ExternalTaskSensor(task_id="c", external_dag_id="sale")
            ExternalTaskSensor(task_id="e", external_dag_id="sales", external_task_ids=["laod"])
            ExternalTaskSensor(task_id="f", external_dag_id="sales", external_task_id="load")
    """
    assert [warning.message for warning in load(tmp_path, {"d.py": source}).warnings] == [
        "a triggers the DAG nothing, which this project does not have.",
        "c waits for the DAG sale, which this project does not have. Did you mean sales?",
        "e waits in sales for the task laod, which this project does not have. Did you mean load?",
    ]

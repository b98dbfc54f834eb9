import subprocess
import sys
from datetime import timedelta

import pytest

from tests.support.bench import NOON, Bench, release_of
from tidegate.errors import Invalid
from tidegate.scheduling.params import check_conf
from tidegate.sdk.params import Param, param_specs

DAGS = """
class Echo(BaseOperator):
    template_fields = ("value",)
    template_ext = (".sql",)
    def __init__(self, value, **kwargs):
        super().__init__(**kwargs)
        self.value = value
    def execute(self, context):
        return self.value

def echo(dag_id, value, **arguments):
    with DAG(dag_id, **arguments):
        Echo(task_id="echo", value=value)

echo("dates", ["{{ macros.ds_add(ds, 30) }}", {"at": "{{ logical_date | ts_nodash }}"}])
echo("fallback", "{{ (logical_date or dag_run.run_after) | ds }}")
echo("literal", literal("{{ ds }}"))
echo("file", "day.sql", template_searchpath="sql", params={"table": "t", "n": Param(1)})
echo("native", "{{ [params.n, 2] }}", params={"n": 1}, render_template_as_native_obj=True)
echo("native_date", "{{ ds }}", render_template_as_native_obj=True)
echo("own", "{{ a | twice }}", user_defined_macros={"a": 2},
     user_defined_filters={"twice": lambda n: n * 2})
echo("function", lambda context, jinja_env: f"out/{context['ds']}")
with DAG("function_in_bash"):
    BashOperator(task_id="t", bash_command=lambda context, jinja_env: f"echo {context['ds']}")

class Query:
    template_fields = ("sql", "inner")
    def __init__(self, sql, inner=None):
        self.sql, self.inner, self.plain = sql, inner, "{{ ds }}"

with DAG("nested"):
    @task
    def day():
        return "{{ data }}"
    @task
    def run(queries):
        return [queries[0].sql, queries[0].inner.sql, queries[0].plain]
    run([Query("{{ 1 + 1 }}", Query(day()))])

echo("unsafe", "{{ ds.__class__ }}")
echo("previous", "{{ prev_data_interval_end_success }}")

@single
def keywords(**context):
    return context["prev_data_interval_end_success"]
"""
FILES = {"sql/day.sql": "\ufeffselect {{ params.n }} from {{ params.table }}"}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return release_of(tmp_path_factory.mktemp("project"), DAGS, FILES)


@pytest.mark.parametrize(
    ("dag_id", "fields", "expected"),
    [
        ("dates", {"logical_date": NOON}, ["2026-02-01", {"at": "20260102T120000"}]),
        ("fallback", {}, "2026-01-02"),
        ("literal", {}, "{{ ds }}"),
        ("file", {"conf": {"n": 5}}, "select 5 from t"),
        ("native", {}, [1, 2]),
        ("own", {}, "4"),
        ("function", {"logical_date": NOON}, "out/2026-01-02"),
        ("function_in_bash", {"logical_date": NOON}, "2026-01-02"),
        ("nested", {}, ["2", "{{ data }}", "{{ ds }}"]),
    ],
)
def test_a_template_is_rendered(release, dag_id, fields, expected):
    assert Bench(release).result(dag_id, **fields) == expected


@pytest.mark.parametrize("dag_id", ["dates", "native_date"])
def test_a_date_in_a_run_without_one_fails_and_says_why(release, dag_id):
    assert "this run has no ds" in Bench(release).run_dag(dag_id).error


def test_a_template_is_sandboxed(release):
    assert "unsafe" in Bench(release).run_dag("unsafe", logical_date=NOON).error


@pytest.mark.parametrize("dag_id", ["previous", "keywords"])
def test_the_previous_success_is_the_last_one_dated_before_the_run(release, dag_id):
    bench = Bench(release)
    for days, state in {-3: "success", -2: "success", -1: "failed", 1: "success"}.items():
        date = NOON + timedelta(days)
        bench.start(dag_id, logical_date=date, data_interval_end=date, state=state)
    assert str(bench.result(dag_id, logical_date=NOON)) == "2025-12-31 12:00:00+00:00"


PARAMS = {
    "size": Param(1, type="integer", minimum=1),
    "day": Param(None, type="string", format="date"),
}


def test_a_conf_that_meets_the_params_passes_with_other_keys_too():
    assert param_specs(PARAMS)["size"].default == 1
    check_conf(param_specs(PARAMS), {"day": "2026-01-31", "other": None})


@pytest.mark.parametrize(
    ("conf", "message"),
    [
        ({}, "day has no default"),
        ({"day": "2026-02-30"}, "day .* is not a 'date'"),
        ({"size": 0}, "size .* less than the minimum of 1"),
    ],
)
def test_a_conf_that_breaks_a_param_is_refused_with_its_name_and_the_cause(conf, message):
    with pytest.raises(Invalid, match=message):
        check_conf(param_specs(PARAMS), conf)


@pytest.mark.parametrize("param", [Param("1", type="integer"), Param(1, type="int"), NOON])
def test_a_bad_default_or_schema_is_refused(param):
    with pytest.raises(Invalid, match="param size"):
        param_specs({"size": param})


def test_the_authoring_api_imports_nothing_heavy():
    code = (
        "import sys, tidegate, tidegate.operators\n"
        "print({'jinja2', 'boto3', 'pydantic', 'jsonschema'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

"""Functions that run in a virtualenv, or in a Python of the worker's machine."""

import sys
import venv
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from tests.infra.projects import write_wheel
from tests.support.bench import NOON, Bench, release_of
from tests.support.projects import load
from tidegate.memory.vault import MemoryVault
from tidegate.sdk.secrets.lookup import Stored
from tidegate.settings import Settings

DAGS = """
from airflow.providers.standard.operators.python import *
from helpers import Point

def alone(decorator, *args, **arguments):
    def decorate(function):
        with DAG(function.__name__, params={"size": 3}):
            decorator(**arguments)(function)(*args)
    return decorate

@alone(task.virtualenv, requirements=["./dags/acme-1.0-py3-none-any.whl", "apache-airflow==2.9.1"])
def installs():
    import acme, subprocess, sys
    return [acme.NAME, subprocess.check_output([sys.executable, "-c", "import acme"], text=True)]

@alone(task.virtualenv, requirements="./dags/{{ params.name }}-1.0-py3-none-any.whl")
def templated():
    import acme
    return acme.NAME

@alone(task.virtualenv, Point(1, 2), system_site_packages=False, serializer="dill")
def objects(point):
    return type(point)(point.y, point.x)

@alone(task.virtualenv, system_site_packages=False, env_vars={"A": "1"}, inherit_env=False)
def isolated():
    import importlib.util, os
    found = [name for name in ("jinja2", "tidegate", "helpers") if importlib.util.find_spec(name)]
    return [found, os.environ["A"], "AIRFLOW_CTX_DAG_ID" in os.environ]

@alone(task.virtualenv, string_args=["a", 1])
def context(ds, params, logical_date, dag_run, macros, ti=None, **rest):
    day = macros.ds_add(ds, 1)
    found = [day, params, logical_date.add(days=1).day, dag_run.run_id, ti, rest["task"].task_id]
    return [*found, virtualenv_string_args]

@alone(task.virtualenv)
def secrets():
    from airflow.sdk import Variable
    print("it is", Variable.get("api_key"))
    Variable.set("cursor", 7)
    return [len(Variable.get("api_key")), Variable.get("none", default="fallback"), Variable.keys()]

@alone(task.external_python, python="{{ params.python }}", skip_on_exit_code=7)
def external(params, logical_date=None):
    import datetime, decimal, sys, zoneinfo
    if params.get("code"):
        sys.exit(params["code"])
    if params.get("raises"):
        raise KeyError("no such row")
    if params.get("odd"):
        return object()
    moment = logical_date.astimezone(zoneinfo.ZoneInfo("Asia/Tokyo"))
    values = (moment.date(), datetime.timedelta(1), decimal.Decimal("1.10"), {1: b"a"}, {"売"})
    return [sys.prefix, moment, values]

@alone(task.external_python, python=sys.executable, execution_timeout=timedelta(seconds=1))
def endless():
    import time
    time.sleep(600)

def choose(name):
    return name

for name, branch in {
    "branch_1": lambda: task.branch_virtualenv(system_site_packages=False)(choose)("left"),
    "branch_2": lambda: task.branch_external_python(python=BARE)(choose)("left"),
    "branch_3": lambda: BranchPythonVirtualenvOperator(
        task_id="choose", python_callable=choose, op_args=["left"], system_site_packages=False),
    "branch_4": lambda: BranchExternalPythonOperator(
        task_id="choose", python_callable=choose, op_kwargs={"name": "left"}, python=BARE),
}.items():
    with DAG(name):
        branch() >> [BashOperator(task_id=side, bash_command="true") for side in ("left", "right")]
"""
HELPERS = """
from dataclasses import dataclass

@dataclass
class Point:
    x: int
    y: int
"""


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def bench(tmp_path_factory, bare_python):
    project = tmp_path_factory.mktemp("project")
    (project / "dags").mkdir()
    write_wheel(project / "dags", "acme", "NAME = 'acme'")
    dags = f"BARE = {str(bare_python)!r}\n{DAGS}"
    vault = MemoryVault()
    vault.keep("variables", "api_key", Stored("hunter2-key"))
    return Bench(release_of(project, dags, {"helpers.py": HELPERS}), vault=vault)


def test_a_virtualenv_has_its_requirements_and_so_has_a_python_that_it_starts(bench):
    assert bench.result("installs") == ["acme", ""]


def test_requirements_may_be_known_only_when_the_task_runs(bench):
    assert bench.result("templated", conf={"name": "acme"}) == "acme"
    assert "could not be installed" in bench.run_dag("templated", conf={"name": "lost"}).error
    assert "lost-1.0" in bench.log


def test_without_system_site_packages_it_has_only_the_projects_own_code(bench):
    assert bench.result("isolated") == [["helpers"], "1", False]


def test_the_projects_objects_pass_in_both_directions(bench):
    outcome = bench.run_dag("objects")
    assert outcome.state == "success", bench.log
    assert '"x":2,"y":1' in outcome.xcoms["return_value"].text


def test_the_function_gets_the_plain_part_of_the_context(bench):
    found = bench.result("context", logical_date=NOON)
    assert found == ["2026-01-03", {"size": 3}, 3, bench.run.run_id, None, "context", ["a", "1"]]


def test_it_reads_and_sets_variables_and_their_secrets_are_masked(bench):
    assert bench.result("secrets") == [11, "fallback", ["api_key", "cursor"]]
    assert "it is ***" in bench.log


def test_values_keep_their_types_in_a_python_that_has_nothing_installed(bench, bare_python):
    conf = {"python": str(bare_python)}
    prefix, moment, values = bench.result("external", conf=conf, logical_date=NOON)
    assert prefix == str(bare_python.parents[1])
    assert (type(moment), moment, moment.tzinfo) == (datetime, NOON, ZoneInfo("Asia/Tokyo"))
    assert values == (date(2026, 1, 2), timedelta(1), Decimal("1.10"), {1: b"a"}, {"売"})


@pytest.mark.parametrize(
    ("conf", "state", "error"),
    [
        ({"code": 7}, "skipped", ""),
        ({"code": 3}, "failed", "exit code 3"),
        ({"raises": True}, "failed", "KeyError: 'no such row'"),
        ({"odd": True}, "failed", "type object cannot be stored as JSON"),
        ({"python": "/opt/dbt/bin/python"}, "failed", "no Python at /opt/dbt/bin/python. Use"),
    ],
)
def test_how_the_other_python_ends_decides(bench, bare_python, conf, state, error):
    outcome = bench.run_dag("external", conf={"python": str(bare_python)} | conf)
    assert outcome.state == state
    assert error in (outcome.error or "")


def test_an_execution_timeout_ends_it(bench):
    assert "ran past its execution_timeout" in bench.run_dag("endless").error


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_each_branch_form_skips_what_it_does_not_choose(bench, number):
    bench.start(f"branch_{number}")
    assert list(bench.attempt("choose").skip) == ["right"], bench.log


def test_the_deploy_is_told_of_the_requirements_that_a_file_shows(tmp_path):
    cases = {
        "requirements=['b==1', 'a  # why'], pip_install_options=['--no-cache-dir']": ("b==1", "a"),
        "requirements='more.txt'": ("c>=2", "d"),
        "requirements='a', index_urls='https://pypi.test'": ("--index-url https://pypi.test", "a"),
        "requirements=['a=={{ params.v }}']": None,
        "requirements='a', pip_install_options=['--no-deps']": None,
        "requirements='a', index_urls_from_connection_ids='index'": None,
    }
    calls = [f"task.virtualenv(f, task_id='t{n}', {given})()" for n, given in enumerate(cases)]
    calls += ["task.virtualenv(f, task_id='mapped', requirements=['e']).expand(n=[1])"]
    calls += ["task.virtualenv(f, task_id='nothing')()"]
    source = "from airflow.sdk import *\ndef f(n=1): ...\nwith DAG('d'):\n " + "\n ".join(calls)
    graph = load(tmp_path, {"d.py": source, "more.txt": "c>=2\r\n\n# no\nd\n"}).release.graph("d")
    shown = [graph.task(f"t{n}").virtualenv.requirements for n in range(len(cases))]
    assert shown == list(cases.values())
    assert graph.task("mapped").virtualenv.requirements == ("e",)
    assert graph.task("nothing").virtualenv is None


def test_check_warns_of_a_python_that_the_worker_will_not_have(tmp_path):
    source = f"""
        from airflow.sdk import *
        def f(): ...
        with DAG("d"):
            task.virtualenv(f, task_id="a", python_version="3.9")()
            task.external_python(f, task_id="b", python="/opt/dbt/bin/python")()
            task.virtualenv(f, task_id="c", python_version="3.13")()
            task.external_python(f, task_id="d", python={sys.executable!r})()
            task.external_python(f, task_id="e", python="/opt/dbt/bin/python", executor="own")()
    """
    settings = Settings(profiles={"own": {"executor": "container", "image": "team/dbt:1"}})
    warnings = load(tmp_path, {"d.py": source}, settings).warnings
    assert [warning.line for warning in warnings] == [4, 5]
    assert "only Python 3.13" in warnings[0].message
    assert "no Python at /opt/dbt/bin/python" in warnings[1].message

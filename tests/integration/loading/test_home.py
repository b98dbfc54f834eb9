"""An Airflow home, copied whole: what loads from it, and what its tasks find in a worker."""

import os
import zipfile

import pytest

from tests.support.bench import Bench
from tests.support.projects import one_task_dag, write
from tidegate.loading import load_project
from tidegate.settings import load_settings
from tidegate.testing import run_dag

HOME = {
    "tidegate.toml": 'include = ["utils"]\n',
    "plugins/greetings.py": "WORD = 'hello'",
    "plugins/company.py": """
        from airflow.plugins_manager import AirflowPlugin
        from airflow.timetables.trigger import CronTriggerTimetable
        def shout(text): return text.upper()
        class Noon(CronTriggerTimetable):
            def __init__(self): super().__init__("0 12 * * *", timezone="UTC")
        class Company(AirflowPlugin):
            name, macros, timetables = "company", [shout], [Noon]
    """,
    "include/places.py": """
        from pathlib import Path
        CITY = (Path(__file__).parent / "city.txt").read_text()
    """,
    "include/city.txt": "Lima",
    "utils/days.py": "TODAY = 'today'",
    "dags/common/marks.py": "END = '!'",
    "dags/greet.py": """
        from pathlib import Path
        from airflow.configuration import conf
        from airflow.sdk import DAG, task
        from airflow.macros.company import shout
        from company import Noon
        from dags.common.marks import END
        from greetings import WORD
        from include.places import CITY
        from utils.days import TODAY
        assert shout(Path("include/city.txt").read_text()) == "LIMA"
        with DAG("greet"):
            @task
            def t(loud):
                here = (Path(conf.get("core", "dags_folder")) / "greet.py").exists()
                return [f"{WORD} {CITY} {TODAY}{END}", loud, here]
            t("{{ macros.company.shout('hi') }}")
        with DAG("at_noon", schedule=Noon()):
            task(lambda: 1, task_id="t")()
    """,
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project = tmp_path_factory.mktemp("home")
    write(project, HOME)
    with zipfile.ZipFile(project / "dags/billing.zip", "w") as archive:
        archive.writestr("tariffs/__init__.py", "RATE = 7")
        archive.writestr(
            "billing.py",
            "from airflow.sdk import DAG, task\nfrom tariffs import RATE\n"
            "with DAG('billing'): task(lambda: RATE, task_id='t')()\n",
        )
    return load_project(project, load_settings(project))


def test_a_worker_finds_plugins_include_named_folders_and_the_homes_root(loaded):
    assert (loaded.errors, loaded.warnings) == ((), ())
    assert Bench(loaded.release).result("greet") == ["hello Lima today!", "HI", True]
    assert loaded.release.manifest.dags["at_noon"].time is not None


def test_a_zipped_dag_runs_with_the_packages_in_its_zip(loaded):
    assert "dags/billing.zip/billing.py" in loaded.ready_files
    assert Bench(loaded.release).result("billing") == 7


def test_a_file_for_airflow_2_runs_with_airflow_2s_values(tmp_path):
    source = """
        from datetime import datetime, timedelta
        from airflow import DAG, AirflowException
        from airflow.operators.python_operator import PythonOperator
        defaults = {"email": ["team@example.com"], "email_on_failure": False,
                    "sla": timedelta(hours=1), "execution_timeout": timedelta(hours=2)}
        def days(after, before, execution_date):
            return [before, str(execution_date.date()), after]
        with DAG("d", schedule_interval="@daily", start_date=datetime(2026, 1, 1), concurrency=2,
                 default_args=defaults):
            PythonOperator(task_id="t", provide_context=True, python_callable=days,
                           op_args=["{{ next_ds }}", "{{ yesterday_ds }}"])
    """
    write(tmp_path, {"tidegate.toml": 'schedule_semantics = "airflow2"', "dags/d.py": source})
    run = run_dag(tmp_path, "d", logical_date="2026-03-10")
    assert run.xcoms["t"]["return_value"] == ["2026-03-09", "2026-03-10", "2026-03-11"]


def test_a_file_whose_name_is_not_utf_8_is_named_and_hides_no_dag(tmp_path):
    write(tmp_path, {"dags/d.py": one_task_dag("d")})
    (tmp_path / "dags" / os.fsdecode(b"caf\xe9.csv")).write_text("x")
    loaded = load_project(tmp_path, load_settings(tmp_path))
    [error] = loaded.errors
    assert str(error).startswith(r"dags/caf\xe9.csv:1: The name of this file is not UTF-8")
    assert loaded.ready_files == ["dags/d.py"]


def test_a_template_that_a_worker_would_not_find_is_named(tmp_path):
    source = """
        import os
        from airflow.providers.standard.operators.bash import BashOperator
        from airflow.sdk import DAG, task
        with DAG("d", template_searchpath=os.environ["AIRFLOW_HOME"]):
            BashOperator(task_id="unshipped", bash_command="scripts/load.sh")
            @task.virtualenv(requirements="of_the_image.txt")
            def unseen(): ...
            unseen()
    """
    write(tmp_path, {"dags/d.py": source, "scripts/load.sh": "true"})
    loaded = load_project(tmp_path, load_settings(tmp_path))
    [error], [warning] = loaded.errors, loaded.warnings
    assert error.message.endswith('Add "scripts" to include in tidegate.toml.')
    assert "There is no template file 'of_the_image.txt'" in warning.message


def test_what_only_this_machine_would_find_is_named(tmp_path):
    reads = """
        import os
        from airflow.sdk import DAG, task
        open("settings/tables.yml").close()
        os.listdir(os.environ["AIRFLOW_HOME"] + "/settings")
        open(".env").close()
        open("include/city.txt").close()
        with DAG("d"):
            @task
            def t(): return open("include/city.txt").read()
            t()
    """
    imports = f"import sys\nsys.path.append('src')\nimport shop\n{one_task_dag('e')}"
    others = dict.fromkeys(("settings/tables.yml", ".env", "include/city.txt", "src/shop.py"), "")
    write(tmp_path, {"dags/reads.py": reads, "dags/imports.py": imports, **others})

    loaded = load_project(tmp_path, load_settings(tmp_path))

    [error] = loaded.errors
    assert error.message.endswith('Add "src/shop.py" to include in tidegate.toml.')
    assert {warning.line: warning.message.partition(". ")[0] for warning in loaded.warnings} == {
        3: "A worker will not find settings/tables.yml, which does not ship",
        4: "A worker will not find settings, which does not ship",
        5: "A worker will not find .env, which does not ship",
        9: "A task starts in an empty folder, so it will not find include/city.txt",
    }


def test_a_linked_folder_ships_whichever_of_its_names_a_file_uses(tmp_path):
    helper = (
        "import os, sys\nsys.path.append(os.path.dirname(os.path.realpath(__file__)))\nimport b"
    )
    dag = f"import common.a\n{one_task_dag('d')}"
    write(tmp_path, {"dags/d.py": dag, "shared/a.py": helper, "shared/b.py": ""})
    (tmp_path / "dags/common").symlink_to(tmp_path / "shared")
    loaded = load_project(tmp_path, load_settings(tmp_path))
    assert (loaded.errors, loaded.warnings) == ((), ())


def test_a_filter_that_an_operator_adds_as_it_renders_is_no_error(tmp_path):
    source = """
        from airflow.providers.standard.operators.bash import BashOperator
        from airflow.sdk import DAG
        class Shouting(BashOperator):
            def render_template_fields(self, context, jinja_env=None):
                jinja_env = self.get_template_env()
                jinja_env.filters["shout"] = str.upper
                super().render_template_fields(context, jinja_env)
        with DAG("d"):
            Shouting(task_id="added", bash_command="echo {{ 'a' | shout }}")
            Shouting.partial(task_id="mapped", bash_command="{{ 'a' | shout }}").expand(cwd=["."])
            BashOperator(task_id="unknown", bash_command="echo {{ 'b' | shout }}")
    """
    write(tmp_path, {"dags/d.py": source})
    [error] = load_project(tmp_path, load_settings(tmp_path)).errors
    assert "'b' | shout" in error.message


@pytest.mark.slow
def test_the_time_that_a_package_takes_to_import_is_not_the_files(tmp_path):
    package = {"__init__.py": "import large.part", "part.py": "import time; time.sleep(4)"}
    write(tmp_path / "packages/large", package)
    write(tmp_path, {"dags/d.py": "import large\n" + one_task_dag("d")})
    settings, path = load_settings(tmp_path), [tmp_path / "packages"]
    assert load_project(tmp_path, settings, path, import_seconds=3).errors == ()
    assert list(tmp_path.rglob("__pycache__")) == [tmp_path / "packages/large/__pycache__"]


def test_files_that_only_airflow_is_to_run_are_left_out(tmp_path):
    broken = one_task_dag("broken") + "1 / 0"
    files = {"dags/legacy/a.py": broken, "dags/old_b.py": broken, "dags/d.py": one_task_dag("d")}
    write(tmp_path, files | {"tidegate.toml": 'leave_out = ["./dags/legacy/", "dags/old_*.py"]'})
    loaded = load_project(tmp_path, load_settings(tmp_path))
    assert (loaded.errors, loaded.dag_files) == ((), ("dags/d.py",))

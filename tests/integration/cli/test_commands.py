import json
import subprocess
import sys

import pytest

from tidegate.errors import Invalid
from tidegate_cli.commands.upload import bucket_and_key

DAG = """\
from airflow.sdk import DAG, task

with DAG("hello"):
    task(lambda: 1, task_id="first")() >> task(lambda: 2, task_id="second")()
"""


def in_new_process(*arguments, prelude="", **options):
    program = f"{prelude}\nfrom tidegate_cli.main import main; main()"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/hello.py").write_text(DAG)
    return tmp_path


def test_help_imports_nothing_slow():
    prelude = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"

    done = in_new_process("--help", prelude=prelude)

    assert "upload" in done.stdout
    assert not {"aws_cdk", "botocore", "pendulum", "pydantic"} & set(done.stderr.split())


def test_check_prints_the_graphs_and_needs_no_node(tidegate, project, monkeypatch):
    monkeypatch.setenv("PATH", "")

    done = tidegate("check --json")

    tasks = [{"task_id": "first", "upstream": []}, {"task_id": "second", "upstream": ["first"]}]
    assert done.json == {
        "dags": [{"dag_id": "hello", "file": "dags/hello.py", "tasks": tasks}],
        "errors": [],
        "warnings": [],
    }


def test_check_shows_an_error_at_its_line_and_as_plain_text(tidegate, project):
    (project / "dags/broken.py").write_text(
        f"{DAG.replace('hello', 'b')}raise OSError('[/red] :x:')"
    )

    done = tidegate("check --project", project)

    assert done.code == 1
    assert "error: dags/broken.py:5: OSError: [/red] :x:\n" in done.out


def test_a_mistake_in_the_settings_is_still_reported_as_json(tidegate, project):
    (project / "tidegate.toml").write_text("# Settings\n\nbukets = []")

    done = tidegate("check --json")

    [error] = json.loads(done.out)["errors"]
    assert (done.code, error["file"], error["line"]) == (1, "tidegate.toml", 3)
    assert "did you mean 'buckets'" in error["message"]


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["dev"], {"env": {"PATH": ""}}, "Node.js 20"),
        (["dev"], {"prelude": "import sys; sys.modules['ministack'] = None"}, "[local]"),
        (["check"], {"prelude": "import sys; sys.modules['typer'] = None"}, "[local]"),
    ],
)
def test_a_missing_prerequisite_gets_one_sentence(project, arguments, options, cause):
    done = in_new_process(*arguments, cwd=project, **options)

    [sentence] = done.stderr.splitlines()
    assert cause in sentence
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("dev --endpoint-url localhost", "is not an address"),
        ("upload dags/hello.py s3://sales/", "`tidegate dev` is not running"),
        ("runs", "`tidegate dev` is not running"),
    ],
)
def test_a_mistake_gets_one_sentence(tidegate, project, words, cause):
    done = tidegate(words)

    [sentence] = done.err.splitlines()
    assert cause in sentence
    assert done.code == 1


@pytest.mark.parametrize(
    ("destination", "key"),
    [
        ("s3://sales", "a.csv"),
        ("s3://sales/", "a.csv"),
        ("s3://sales/in/", "in/a.csv"),
        ("S3://sales/in/b.csv", "in/b.csv"),
        ("s3://sales/what? #1 100%.csv", "what? #1 100%.csv"),
    ],
)
def test_an_upload_to_a_folder_keeps_the_files_name(destination, key):
    assert bucket_and_key(destination, "a.csv") == ("sales", key)


@pytest.mark.parametrize("destination", ["sales/in/", "s3:///in/", "gs://sales/"])
def test_an_upload_needs_an_s3_address(destination):
    with pytest.raises(Invalid, match="is not an S3 address"):
        bucket_and_key(destination, "a.csv")

"""`.airflowignore` against what Airflow 2.11.2 and 3.3.2 scanned."""

import json
from pathlib import Path

import pytest

from tidegate.loading.folder import ignore_syntax
from tidegate.loading.ignoring import IgnoreFiles
from tidegate.settings import Settings

ANSWERS = json.loads((Path(__file__).parents[2] / "oracle/ignoring.json").read_text())


@pytest.mark.parametrize("version", ["airflow2", "airflow3"])
@pytest.mark.parametrize("syntax", ["glob", "regexp"])
def test_the_files_that_are_scanned_are_airflows(tmp_path, version, syntax):
    options = {"core": {"dag_ignore_file_syntax": syntax}}
    settings = Settings(schedule_semantics=version, airflow=options)
    files = [tmp_path / name for name in ANSWERS["files"]]
    (tmp_path / "a").mkdir()
    wrong = []
    for case, expected in ANSWERS[f"{version} {syntax}"]:
        for name in (".airflowignore", "a/.airflowignore"):
            (tmp_path / name).write_text(case.get(name, ""))
        scanned = IgnoreFiles(tmp_path, ignore_syntax(settings)).scanned(files)
        if (found := "".join(str(int(file in scanned)) for file in files)) != expected:
            wrong.append((case, expected, found))
    assert wrong == []

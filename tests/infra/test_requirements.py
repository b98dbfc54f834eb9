"""Requirements files as teams have them, from wheels that the tests make."""

import json
import tarfile
from importlib import metadata

import pytest
from typer.testing import CliRunner

from tests.infra.projects import write_project, write_wheel
from tidegate.settings import Settings
from tidegate_cli.app import app
from tidegate_infra.needs import require_room
from tidegate_infra.requirements import UnmetRequirement, installed_for
from tidegate_infra.targets import HOST, LAMBDA

LOCAL = "--no-index\n--find-links wheels\n"
# It needs no other package to build, and so no index.
BACKEND = """
import shutil, subprocess, os
def build_wheel(directory, *_, **__):
    {step}
    return os.path.basename(shutil.copy("{name}-1.0-py3-none-any.whl", directory))
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "wheels").mkdir()
    for version in ("1.0", "2.0", "3.0"):
        write_wheel(tmp_path / "wheels", "acme", version=version)
    write_wheel(tmp_path / "wheels", "extra", requires=["acme"])
    return tmp_path


def versions(project, text, profile="default", target=HOST, **settings):
    content = text if isinstance(text, bytes) else text.encode()
    (project / "requirements.txt").write_bytes(content)
    folder = installed_for(project, Settings(**settings), profile, target).folder
    return {each.name: each.version for each in metadata.distributions(path=[str(folder)])}


def write_sdist(project, name, step="pass"):
    source = project / f"{name}-1.0"
    source.mkdir()
    write_wheel(source, name)
    (source / "backend.py").write_text(BACKEND.format(name=name, step=step))
    (source / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    with tarfile.open(project / f"wheels/{name}-1.0.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)


@pytest.mark.parametrize(
    "text",
    [
        (LOCAL + "Acme == 2.0  # why\r\n").encode("utf-16"),
        (LOCAL + "acme \\\n  <3\n").encode("utf-8-sig"),
        LOCAL + "acme\n-c constraints.txt",
        LOCAL + 'acme\n--constraint "/usr/local/airflow/constraints.txt"',
        LOCAL + "acme<3\napache-airflow[celery,statsd]==2.10.5\ntidegate",
    ],
)
def test_a_file_as_a_team_saves_it_gives_its_version(project, text):
    (project / "constraints.txt").write_text("acme==2.0\nunused==9\napache-airflow==2.10.5\n")
    assert versions(project, text) == {"acme": "2.0"}


def test_a_profiles_file_adds_to_the_projects_and_its_pin_wins(project):
    (project / "ml.txt").write_text("acme==1.0\nextra")
    profiles = {"ml": {"requirements": "ml.txt"}, "other": {}}
    found = {
        name: versions(project, LOCAL + "acme==2.0", name, profiles=profiles) for name in profiles
    }
    assert found == {"ml": {"acme": "1.0", "extra": "1.0"}, "other": {"acme": "2.0"}}


def test_a_package_with_no_wheel_is_built_if_it_is_plain_python(project):
    write_sdist(project, "plain")
    assert versions(project, LOCAL + "plain", target=LAMBDA) == {"plain": "1.0"}


def test_one_that_needs_a_compiler_is_refused_at_its_line(project):
    write_sdist(project, "native", "subprocess.run([os.environ['CC']], check=True)")
    with pytest.raises(UnmetRequirement, match=r"requirements.txt:4: native has no wheel for"):
        versions(project, LOCAL + "acme\nnative", target=LAMBDA)


def test_check_refuses_what_only_lambda_lacks_and_names_the_setting_that_has_it(project):
    write_wheel(project / "wheels", "native", tag="py3-none-manylinux_2_17_x86_64")
    write_wheel(project / "wheels", "native", tag=f"cp{HOST.python.replace('.', '')}-none-any")
    write_project(project, settings='python = "3.12"' if HOST.python == "3.13" else "")
    (project / "requirements.txt").write_text(LOCAL + "native")
    checked = CliRunner().invoke(app, ["check", "--json", "--project", str(project)])
    [error] = json.loads(checked.stdout)["errors"]
    assert (checked.exit_code, error["file"], error["line"]) == (1, "requirements.txt", 3)
    assert 'architecture = "x86_64"' in error["message"]


def test_packages_past_the_limit_are_refused_with_the_largest(project):
    versions(project, LOCAL + "acme")
    with pytest.raises(UnmetRequirement, match=r"The largest are acme.*Spread them over profiles"):
        require_room([installed_for(project, Settings(), "default", HOST)], room=10)

import importlib.util
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.infra.projects import write_project, write_wheel
from tidegate import limits
from tidegate_infra.bundles import build_bundles
from tidegate_infra.plan import make_plan
from tidegate_infra.requirements import host_requirements
from tidegate_infra.targets import HOST, LAMBDA

# What Lambda's Python runtime has besides the standard library.
RUNTIME = ("boto3", "botocore", "s3transfer", "jmespath", "urllib3", "dateutil", "six")


def names(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return archive.namelist()


def unzipped_size(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return sum(entry.file_size for entry in archive.infolist())


def require(project, *lines):
    (project / "requirements.txt").write_text("\n".join(lines))
    return project


@pytest.fixture(scope="module")
def lambda_path(shop, tmp_path_factory):
    """A function's import path, in Lambda's order: its code, the layer, the runtime."""
    root, bundles = tmp_path_factory.mktemp("lambda"), build_bundles(shop, HOST)
    shutil.unpack_archive(bundles.control, root / "task")
    shutil.unpack_archive(bundles.layer, root / "opt")
    (root / "runtime").mkdir()
    for name in RUNTIME:
        origin = Path(importlib.util.find_spec(name).origin)
        source = origin.parent if origin.name == "__init__.py" else origin
        (root / "runtime" / source.name).symlink_to(source)
    return os.pathsep.join(str(root / folder) for folder in ("task", "opt/python", "runtime"))


def run_alone(path, code, variables=()):
    environment = {**os.environ, **dict(variables), "PYTHONPATH": path}
    done = subprocess.run(
        [sys.executable, "-S", "-P", "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "name", ["scheduler", "runner", "watcher", "api", "registrar", "worker-default"]
)
def test_a_handler_imports_with_nothing_but_its_bundles(stack, lambda_path, name):
    function = stack.functions[name]
    module, _, attribute = function["Handler"].rpartition(".")
    code = f"import {module}; assert callable({module}.{attribute})"
    run_alone(lambda_path, code, function["Environment"]["Variables"])


def test_the_layer_holds_all_that_the_library_imports_even_lazily(lambda_path):
    run_alone(
        lambda_path,
        "import importlib, pkgutil, tidegate\n"
        "for module in pkgutil.walk_packages(tidegate.__path__, 'tidegate.'):\n"
        # Only pytest imports that one, where the extra `testing` is installed.
        "    if module.name != 'tidegate.testing.fixtures':\n"
        "        importlib.import_module(module.name)",
    )


def test_the_layer_for_lambda_is_built_for_lambda_and_leaves_out_the_sdk(shop):
    files = names(build_bundles(shop, LAMBDA).layer)
    assert any(name.endswith(".cpython-313-aarch64-linux-gnu.so") for name in files)
    assert not {name.split("/")[1] for name in files} & {"boto3", "botocore", "aws_cdk"}
    assert all(name.endswith(".cpython-313.pyc") for name in files if name.endswith(".pyc"))


def test_bundles_carry_bytecode_and_come_out_the_same_in_another_folder(shop, tmp_path):
    here, there = build_bundles(shop, HOST), build_bundles(tmp_path, HOST)
    compiled = f"python/tidegate/__pycache__/errors.{sys.implementation.cache_tag}.pyc"
    assert compiled in names(here.layer)
    assert here.layer.read_bytes() == there.layer.read_bytes()


def test_requirements_reach_the_loader_and_the_workers_but_not_the_control_plane(tmp_path):
    write_project(tmp_path)
    (tmp_path / "dags/uses_it.py").write_text("import acme\nfrom tidegate import DAG\n")
    require(tmp_path, write_wheel(tmp_path, "acme", requires=["pydantic"]), "apache-airflow==3.0.0")
    bundles = make_plan(tmp_path, None, LAMBDA).bundles
    worker = {name.split("/")[0] for name in names(bundles.worker)}
    assert {"acme.py", "tidegate_functions"} <= worker
    assert not {"pydantic", "botocore", "airflow"} & worker
    assert "acme.py" not in names(bundles.control)


def test_requirements_are_installed_again_only_when_a_file_that_they_name_changes(tmp_path):
    (tmp_path / "more.txt").write_text(write_wheel(tmp_path, "acme", "VERSION = 1"))
    (tmp_path / "requirements.txt").write_bytes(b"\xef\xbb\xbf-r more.txt\r\n")
    first = host_requirements(tmp_path)
    (first / "untouched").touch()
    assert (host_requirements(tmp_path) / "untouched").exists()
    write_wheel(tmp_path, "acme", "VERSION = 2")
    assert (host_requirements(tmp_path) / "acme.py").read_text() == "VERSION = 2"


def test_a_project_that_requires_nothing_installs_nothing(tmp_path):
    assert host_requirements(tmp_path) is None
    assert host_requirements(require(tmp_path, "# none yet", "")) is None
    assert not (tmp_path / ".tidegate").exists()


def test_asking_for_boto3_ships_the_whole_sdk(tmp_path):
    installed = {path.name for path in host_requirements(require(tmp_path, "boto3")).iterdir()}
    assert {"boto3", "botocore", "s3transfer"} <= installed


def test_the_layer_keeps_to_its_share_so_that_it_fits_beside_any_older_code(shop):
    assert unzipped_size(build_bundles(shop, HOST).layer) < limits.LAYER_BYTES * 0.9

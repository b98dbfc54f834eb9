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
from tidegate.errors import Invalid, Refused
from tidegate_infra.bundles import build_bundles, fit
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


def test_a_conflict_with_the_library_is_named(tmp_path):
    require(tmp_path, write_wheel(tmp_path, "acme", requires=["pydantic<2"]))
    with pytest.raises(Refused, match=r"(?s)requirements\.txt.*acme.*pydantic<2"):
        host_requirements(tmp_path)


def crowded_bundles(project, target):
    """pandas and pyarrow, and 15 MB more."""
    ballast = write_wheel(project, "ballast", "#" * 15 * limits.MIB)
    bundles = build_bundles(require(project, "pandas", "pyarrow", ballast), target)
    assert sum(map(unzipped_size, (bundles.worker, bundles.layer))) <= limits.LAMBDA_BUNDLE_BYTES
    return bundles


@pytest.mark.slow
def test_pandas_and_pyarrow_fit_on_lambda_with_room_to_spare(tmp_path):
    worker = names(crowded_bundles(tmp_path, LAMBDA).worker)
    assert {"pandas/__init__.py", "pyarrow/parquet/__init__.py"} <= set(worker)


@pytest.mark.slow
def test_what_is_left_of_pandas_and_pyarrow_writes_parquet(tmp_path, lambda_path):
    bundles = crowded_bundles(tmp_path, HOST)
    shutil.unpack_archive(bundles.worker, tmp_path / "task")
    run_alone(
        f"{tmp_path / 'task'}{os.pathsep}{lambda_path}",
        "import io, pandas\n"
        "written = pandas.DataFrame({'a': [1, 2]}).to_parquet()\n"
        "assert pandas.read_parquet(io.BytesIO(written)).a.sum() == 3",
    )


@pytest.mark.slow
def test_packages_past_the_limit_are_refused_naming_the_largest(tmp_path):
    for name, megabytes in {"small": 1, "numpy": 2, "numpy.libs": 2, "torch": 5}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "code.so").write_bytes(bytes(megabytes * limits.MIB))
    fit(tmp_path, 10 * limits.MIB)
    with pytest.raises(Invalid, match=r"take 10 MB.*250 MB.*torch \(5 MB\), numpy \(4 MB\), small"):
        fit(tmp_path, 10 * limits.MIB - 1)

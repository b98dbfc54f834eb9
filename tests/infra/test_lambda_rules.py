"""A worker's bundles under Lambda's rules: its paths, its read-only folders and no /dev/shm."""

import json
import zipfile

import pytest

from tests.infra.projects import write_wheel
from tests.support.bench import PRELUDE
from tests.support.lambda_rules.function import Function, FunctionBench, storage_in
from tidegate import limits
from tidegate.model.release import Release
from tidegate_infra.plan import make_plan
from tidegate_infra.synth import add_stack
from tidegate_infra.targets import HOST
from tidegate_infra.zips import unzipped_size

pytestmark = pytest.mark.slow

SETTINGS = """
[profiles.large]
requirements = "requirements-large.txt"
"""
DAGS = """
from multiprocessing import Pipe, Pool, Process

@single
def imports():
    import acme
    return [acme.VERSION, acme.__file__]

with DAG("bash"):
    BashOperator(task_id="t", bash_command=\'''python -c "
import acme, pendulum, boto3, tidegate
print(acme.VERSION)" && acme-cli\''')

@single
def pool():
    return Pool(2).map(abs, [-1])

@single
def pipe():
    ours, theirs = Pipe()
    Process(target=theirs.send, args=[7]).start()
    return ours.recv()

@single
def writes():
    for folder in (".", "~", os.environ["LAMBDA_TASK_ROOT"]):
        open(os.path.expanduser(f"{folder}/scratch"), "w").close()
        print("wrote in", folder)

with DAG("virtualenv"):
    @task.virtualenv(requirements=["./three/acme-3.0-py3-none-any.whl"])
    def t():
        import acme, subprocess
        from airflow.sdk import Variable
        said = subprocess.check_output("acme-cli", text=True)
        return [acme.VERSION, said.strip(), Variable.get("none", default=0)]
    t()
"""
ACME = "VERSION = {0}\ndef main(): print('acme', VERSION)"


def acme(project, folder, version):
    (project / folder).mkdir()
    line = write_wheel(project / folder, "acme", ACME.format(version), version=f"{version}.0")
    with zipfile.ZipFile(project / folder / line, "a") as wheel:
        script = "[console_scripts]\nacme-cli = acme:main\n"
        wheel.writestr(f"acme-{version}.0.dist-info/entry_points.txt", script)
    return f"acme @ file:{folder}/{line}\n"


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    (project / "dags").mkdir()
    (project / "dags/d.py").write_text(PRELUDE + DAGS)
    (project / "tidegate.toml").write_text(SETTINGS)
    (project / "requirements.txt").write_text(acme(project, "one", 1))
    ballast = write_wheel(project, "ballast")
    with zipfile.ZipFile(project / ballast, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for number in range(5):
            wheel.writestr(f"ballast_data/{number}", bytes([number]) * (40 * limits.MIB))
    (project / "requirements-large.txt").write_text(acme(project, "two", 2) + ballast)
    acme(project, "three", 3)
    return make_plan(project, None, HOST)


@pytest.fixture(scope="module")
def storage(tmp_path_factory):
    with storage_in(tmp_path_factory.mktemp("emulator")) as storage:
        yield storage


@pytest.fixture(scope="module")
def worker(plan, storage, tmp_path_factory):
    functions = []

    def start(profile="default", **variables):
        bundle = plan.bundles.worker_of(profile)
        root = tmp_path_factory.mktemp("lambda")
        function = Function(root, plan.bundles.layer, bundle.code, storage.variables | variables)
        functions.append(function)
        release = Release.unpack(plan.release.read_bytes())
        return FunctionBench(function, storage, release, bundle.parts)

    yield start
    for function in functions:
        function.retire()


@pytest.fixture(scope="module")
def small(worker):
    return worker()


def test_small_requirements_are_in_the_function_itself(small):
    assert small.result("imports") == [1, f"{small.worker.root}/var/task/acme.py"]


def test_a_bash_task_has_the_requirements_their_programs_and_the_layer(small):
    assert small.result("bash") == "acme 1"


def test_a_pool_says_why_it_fails_and_what_it_advises_works(small):
    assert small.run_dag("pool").state == "failed"
    assert "Lambda has no /dev/shm" in small.log
    assert small.result("pipe") == 7


def test_a_task_can_write_in_its_folder_and_its_home_and_is_told_of_the_rest(small):
    assert small.run_dag("writes").state == "failed"
    assert "wrote in ~" in small.log
    assert "On Lambda only /tmp can be written" in small.log


def test_a_virtualenv_that_the_deploy_built_needs_no_installer(small):
    assert small.result("virtualenv") == [3, "acme 3", 0]


def test_a_profiles_pythonpath_works_as_the_template_has_it(worker):
    assert worker(PYTHONPATH="/opt/airflow:/opt/python:/var/runtime").result("bash") == "acme 1"


def test_requirements_leave_room_for_a_larger_layer_since_an_update_changes_that_first(plan):
    bundle = plan.bundles.worker_of("large")
    whole = sum(map(unzipped_size, [plan.bundles.layer, bundle.code, *bundle.parts]))
    assert whole < limits.LAMBDA_BUNDLE_BYTES
    assert unzipped_size(bundle.code) < limits.LAMBDA_BUNDLE_BYTES - limits.LAYER_BYTES


def test_large_requirements_come_from_the_bucket_and_only_as_they_were_deployed(
    worker, plan, storage
):
    large, bundle = worker("large"), plan.bundles.worker_of("large")
    assert len(bundle.parts) > 1
    assert bundle.disk > 200
    key = f"releases/packages/{bundle.parts[0].name}"
    storage.put(key, bundle.parts[1].read_bytes())
    with pytest.raises(ChildProcessError, match="does not have the content that was deployed"):
        large.run_dag("imports")

    storage.put(key, bundle.parts[0].read_bytes())
    version, file = large.result("imports")
    assert (version, file.startswith(f"{large.worker.root}/tmp/")) == (2, True)
    assert large.result("bash") == "acme 2"


def test_a_function_has_room_for_its_parts_and_is_updated_only_once_they_are_copied(plan, tmp_path):
    from aws_cdk import App

    app = App(outdir=str(tmp_path))
    stack = add_stack(app, plan)
    app.synth()
    resources = json.loads((tmp_path / stack.template_file).read_text())["Resources"]
    [copies] = [id for id, each in resources.items() if each["Type"] == "Custom::TidegatePackages"]
    [function] = [
        each
        for id, each in resources.items()
        if each["Type"] == "AWS::Lambda::Function" and "Profilelarge" in id
    ]
    bundle = plan.bundles.worker_of("large")
    copied = {file["Name"] for file in resources[copies]["Properties"]["Files"]}
    assert {part.name for part in bundle.parts} <= copied
    assert copies in function["DependsOn"]
    assert function["Properties"]["EphemeralStorage"]["Size"] == 512 + bundle.disk

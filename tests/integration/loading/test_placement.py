"""Where a task's tries run, by its arguments and the settings."""

import pytest

from tests.support.projects import IMPORTS, load, one_task_dag
from tidegate.errors import Invalid
from tidegate.model.manifest import Placement
from tidegate.settings import Settings, load_settings

PROFILES = {
    "short": {"timeout": 60},
    "gpu": {"executor": "queue"},
    "huge": {"executor": "container", "cpu": 4, "memory": 20_000},
}
POD = """
class Pod:
    def to_dict(self):
        size = {"requests": {"cpu": "250m", "memory": "1Gi"}, "limits": {"memory": "3G"}}
        base = {"name": "base", "image": None, "resources": size}
        return {"kind": None, "spec": {"containers": [base], "volumes": None}}
"""


def container(cpu=None, memory=None, profile="default"):
    return Placement(executor="container", profile=profile, cpu=cpu, memory=memory)


QUEUE, GPU = Placement(executor="queue"), Placement(executor="queue", profile="gpu")
PLACED = {
    "": Placement(),
    "executor='LocalExecutor', queue='default', executor_config={}": Placement(),
    "executor='short'": Placement(profile="short"),
    "executor='airflow.providers.celery.executors.celery_executor.CeleryExecutor'": QUEUE,
    "queue='gpu'": GPU,
    "executor='CeleryExecutor', queue='gpu'": GPU,
    "queue='unknown'": QUEUE,
    "executor='KubernetesExecutor', queue='gpu'": container(),
    "executor='huge', execution_timeout=timedelta(days=2)": container(profile="huge"),
    "executor='huge', executor_config={'cpu': 8}": container(8192, 20480, "huge"),
    "executor_config={'cpu': 0.25, 'memory': 512}": container(256, 512),
    "executor_config={'KubernetesExecutor': {'limit_memory': '9Gi'}}": container(2048, 9216),
    "executor='container', executor_config={'pod_override': Pod()}": container(512, 3072),
}
REFUSED = {
    "executor='Edge'": "no executor or profile 'Edge'. Use one of lambda, queue, container, def",
    "executor='lambda', executor_config={'cpu': 1}": "sizes containers, and the executor is lambda",
    "executor_config={'KubernetesExecutor': {'image': 'x'}}": "KubernetesExecutor.image is not",
    "executor_config={'memory': 'lots'}": "'lots' is not an amount of memory",
    "executor_config={'memory': '512m'}": "'512m' is not an amount of memory",
    "executor_config={'cpu': 32}": "more than Fargate's largest size",
}

TOO_LONG = {
    "execution_timeout=timedelta(minutes=16)": "after 0:15:00. If a try needs longer, set long_t",
    "executor='short', execution_timeout=timedelta(minutes=2)": "short after 0:01:00",
    "executor='queue', execution_timeout=timedelta(hours=12)": "after 11:50:00",
}


def source(cases):
    """Each case is on the line of its number plus three."""
    tasks = [f"    task(lambda: 1, task_id='t{n}', {case})()\n" for n, case in enumerate(cases)]
    header = f"{IMPORTS.strip()}; from datetime import timedelta; from pod import Pod\n"
    return {"d.py": "".join([header, "with DAG('d'):\n", *tasks]), "pod.py": POD}


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    return load(tmp_path_factory.mktemp("placed"), source(PLACED), Settings(profiles=PROFILES))


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    return load(tmp_path_factory.mktemp("refused"), source(REFUSED), Settings(profiles=PROFILES))


@pytest.mark.parametrize(("number", "arguments"), list(enumerate(PLACED)))
def test_a_tasks_arguments_choose_its_executor_profile_and_size(placed, number, arguments):
    assert placed.release.graph("d").task(f"t{number}").placement == PLACED[arguments]


def test_a_queue_that_is_not_the_one_used_gets_a_warning(placed):
    unknown, ignored = (each.message for each in placed.warnings if "queue=" in each.message)
    assert "queue='unknown' means the queue of the profile default" in unknown
    assert "no effect on the container executor" in ignored


@pytest.mark.parametrize(("number", "arguments"), list(enumerate(REFUSED)))
def test_what_no_executor_can_do_is_refused_at_its_line(refused, number, arguments):
    [error] = (each for each in refused.errors if each.line == number + 3)
    assert REFUSED[arguments] in error.message


def test_a_time_out_that_the_executor_cannot_reach_is_a_warning(tmp_path):
    loaded = load(tmp_path, source(TOO_LONG), Settings(profiles=PROFILES))
    assert loaded.errors == ()
    for warning, expected in zip(loaded.warnings, TOO_LONG.values(), strict=True):
        assert expected in warning.message


def test_long_tasks_takes_what_may_outlast_lambda_and_stands_by_for_the_rest(tmp_path):
    cases = [*TOO_LONG, "execution_timeout=timedelta(minutes=15)"]
    loaded = load(tmp_path, source(cases), Settings(profiles=PROFILES, long_tasks="huge"))
    huge = container(profile="huge")
    placements = [task.placement for task in loaded.release.graph("d").tasks]
    assert placements == [huge, huge, QUEUE, Placement(long_tasks=huge)]
    assert [warning.line for warning in loaded.warnings] == [5]


def test_the_settings_name_the_executor_of_a_task_that_names_none(tmp_path):
    profiles = {"container": {"executor": "container"}}
    settings = Settings(executor="KubernetesExecutor", profiles=profiles)
    [task] = load(tmp_path, {"d.py": one_task_dag("d")}, settings).release.graph("d").tasks
    assert task.placement == container(profile="container")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("executor = 'containers'", "did you mean 'container'?"),
        ("long_tasks = 'default'", "'default' runs on Lambda"),
        ("python = '3.9'", "python should be '3.11', '3.12'"),
        ("profiles.a.cpu = 2", "a.cpu has no effect on the lambda executor"),
        ("profiles.a = {executor = 'queue', memory = 512}", "a.memory has no effect on the queue"),
        ("profiles.a.memory = 20000", "past Lambda's 10240 MB"),
        ("profiles.a = {executor = 'container', cpu = 17}", "Fargate's largest size"),
        ("profiles.a.subnets = 'subnet-0123abcd'", "needs both subnets and security_groups"),
        ("profiles.a.subnets = 'vpc-0123abcd'", "is not a subnet's id"),
        ("profiles.queue.memory = 512", 'needs executor = "queue"'),
    ],
)
def test_a_profile_that_cannot_be_honoured_is_refused(tmp_path, text, message):
    (tmp_path / "tidegate.toml").write_text(text)
    with pytest.raises(Invalid) as refusal:
        load_settings(tmp_path)
    assert message in str(refusal.value)


def test_a_wait_may_be_longer_than_one_invocation_lasts(tmp_path):
    source = """
        from datetime import timedelta
        from airflow.sdk import DAG, task
        from tidegate.operators import TriggerDagRunOperator

        with DAG("d", default_args={"execution_timeout": timedelta(days=1)}):
            task.sensor(lambda: True, task_id="s")()
            TriggerDagRunOperator(task_id="t", trigger_dag_id="d", wait_for_completion=True)
    """
    assert load(tmp_path, {"d.py": source}).warnings == ()

"""Mapping and branching, through the real loader, scheduler and worker."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.projects import load
from tidegate.control.jobs.registration import register
from tidegate.control.runs import runs
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.memory.store import MemoryBlobs, MemoryStore
from tidegate.model.runs import TaskInstance
from tidegate.runtime import Worker
from tidegate.runtime.context import serialization
from tidegate.settings import Profile, Settings

SOURCE = """
    from datetime import time
    from airflow.exceptions import AirflowSkipException
    from airflow.operators.datetime import BranchDateTimeOperator
    from airflow.operators.python import PythonOperator
    from airflow.operators.weekday import BranchDayOfWeekOperator
    from airflow.sdk import DAG, BaseOperator, TaskGroup, Variable, task, task_group

    def give(name, value=1, **arguments):
        return task(lambda value: value, task_id=name, **arguments)(value)

    def collect(name, values, **arguments):
        return task(lambda values: list(values), task_id=name, **arguments)(values)

    @task
    def pair(a, b="-"):
        return f"{a}{b}"

    class Say(BaseOperator):
        template_fields = ("word", "suffix")
        def __init__(self, word, suffix, **kwargs):
            super().__init__(**kwargs)
            self.word, self.suffix = word, suffix
        def pre_execute(self, context):
            pass
        def execute(self, context):
            return self.word + self.suffix

    def not_two(number):
        if number == 2:
            raise AirflowSkipException
        return number

    with DAG("mapped"):
        numbers, letters = give("numbers", [1, 2]), give("letters", ["x", "y", "z"])
        collect("product", pair.expand(a=numbers, b=letters))
        collect("again", pair.expand(a=pair.partial(b="!").expand(a=numbers)))
        collect("pairs", pair.expand(a={"k": 1}))
        collect("dicts", pair.expand_kwargs(numbers.map(lambda n: {"a": n, "b": n})))
        collect("zipped", pair.expand(a=numbers.zip(letters, fillvalue=0)))
        collect("joined", numbers.concat(letters))
        collect("filtered", pair.expand(a=numbers.map(not_two)), trigger_rule="none_failed")
        collect("none", pair.expand(a=[]), trigger_rule="none_failed")
        say = Say.partial(task_id="say", suffix="{{ ti.map_index }}")
        collect("said", say.expand(word=["{{ dag.dag_id }}", "b"]).output)
        @task_group
        def each(item):
            return pair(pair(item), item)
        collect("grouped", each.expand(item=letters))

    with DAG("branched"):
        with TaskGroup("group") as group:
            give("inside")
        other, join = give("other"), give("join", trigger_rule="none_failed")
        task.branch(lambda: "group", task_id="choose")() >> [group, other, join]
        group >> join
        stop = task.short_circuit(lambda: False, task_id="stop")()
        stop >> give("cut") >> [give("far", trigger_rule="all_done"), give("tidy").as_teardown()]
        task.run_if(lambda context: False)(task(lambda: 1, task_id="unwanted"))()
        task.skip_if(lambda context: False)(task(lambda: 1, task_id="wanted"))()
        def skip(context):
            raise AirflowSkipException
        Say(task_id="hooked", word="a", suffix="b", pre_execute=skip)
        def ways(of):
            give(f"{of}_yes"), give(f"{of}_no")
            return dict(follow_task_ids_if_true=f"{of}_yes", follow_task_ids_if_false=f"{of}_no")
        day = BranchDayOfWeekOperator(task_id="day", week_day={"friday"}, **ways("day"))
        hour = BranchDateTimeOperator(
            task_id="hour", target_lower=time(13), target_upper=time(2), **ways("hour")
        )
        for branch in (day, hour):
            branch >> [branch.dag.get_task(f"{branch.task_id}_{way}") for way in ("yes", "no")]

    with DAG("values"):
        give("fixed", Variable.get("region"))
        task.bash(lambda word: f"echo {word}", task_id="bash")("{{ dag.dag_id }}")
        PythonOperator(
            task_id="templates",
            python_callable=lambda templates_dict: templates_dict,
            templates_dict={"name": "{{ task.task_id }}"},
        )
"""
FRIDAY_NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def instances(tmp_path_factory):
    settings = Settings(profiles={"default": Profile(environment={"AIRFLOW_VAR_REGION": "north"})})
    result = load(tmp_path_factory.mktemp("project"), {"d.py": SOURCE}, settings)
    assert result.errors == ()
    clock, store, blobs = VirtualClock(FRIDAY_NOON), MemoryStore(), MemoryBlobs()
    stack = MemoryStack(clock, Worker(store, blobs, clock).handle, store, blobs)
    register(stack.services, result.release)
    stack.settle()
    for dag_id in result.release.manifest.dags:
        runs.trigger(stack.services, dag_id, runs.RunRequest())
    stack.run_until(FRIDAY_NOON + timedelta(minutes=1))
    found = [record for record in store.records.values() if isinstance(record, TaskInstance)]
    assert [each.error for each in found if each.error] == []
    return found


def returned(instances, dag_id):
    return {
        each.task_id: serialization.loads(each.xcoms["return_value"].text)
        for each in instances
        if each.dag_id == dag_id and "return_value" in each.xcoms
    }


@pytest.mark.parametrize(
    ("task_id", "values"),
    [
        ("product", ["1x", "1y", "1z", "2x", "2y", "2z"]),
        ("again", ["1!-", "2!-"]),
        ("pairs", ["('k', 1)-"]),
        ("dicts", ["11", "22"]),
        ("zipped", ["(1, 'x')-", "(2, 'y')-", "(0, 'z')-"]),
        ("joined", [1, 2, "x", "y", "z"]),
        ("filtered", ["1-"]),
        ("none", []),
        ("said", ["mapped0", "b1"]),
        ("grouped", ["x-x", "y-y", "z-z"]),
    ],
)
def test_each_instance_of_a_mapped_task_gets_its_own_values(instances, task_id, values):
    assert returned(instances, "mapped")[task_id] == values


def test_only_the_tasks_that_branches_and_conditions_leave_in_run(instances):
    deciders = {"choose", "stop", "day", "hour"}
    ran = returned(instances, "branched").keys() - deciders
    assert ran == {"group.inside", "join", "tidy", "wanted", "day_yes", "hour_no"}


def test_templates_and_variables_of_the_import_reach_the_task(instances):
    assert returned(instances, "values") == {
        "fixed": "north",
        "bash": "values",
        "templates": {"name": "templates"},
    }

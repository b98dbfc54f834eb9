from datetime import timedelta

import pytest

from tidegate import DAG, BaseOperator, dag, task
from tidegate.errors import Invalid
from tidegate.operators import EmptyOperator


def upstream(built):
    return {each.task_id: sorted(each.upstream_task_ids) for each in built.tasks}


@task
def step(*values):
    return values


def test_shifts_join_tasks_and_lists_in_both_directions():
    with DAG("d") as built:
        a, b, c, d, e = (EmptyOperator(task_id=name) for name in "abcde")
        a >> [b, c] >> d
        e << [d, a]
    assert upstream(built) == {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"], "e": ["a", "d"]}


def test_a_result_anywhere_in_the_arguments_makes_its_task_upstream():
    @dag
    def nested():
        first, second = step(), step()
        step.override(task_id="last")({"x": [first["key"]]}, (second,))

    assert upstream(nested()) == {"step": [], "step__1": [], "last": ["step", "step__1"]}


def test_a_task_made_outside_is_adopted_by_the_dag_it_is_joined_to():
    built = DAG("d")
    EmptyOperator(task_id="a", dag=built) >> EmptyOperator(task_id="b")
    assert upstream(built) == {"a": [], "b": ["a"]}


def test_default_args_reach_subclasses_and_yield_to_explicit_arguments():
    class Greet(BaseOperator):
        template_fields = ("name",)

        def __init__(self, *, name, greeting, **kwargs):
            super().__init__(**kwargs)
            self.name, self.greeting = name, greeting

    with DAG("d", default_args={"retries": 3, "retry_delay": 7, "greeting": "hi"}):
        greet = Greet(task_id="greet", name=step(), retries=1)
    assert (greet.greeting, greet.retries, greet.retry_delay) == ("hi", 1, timedelta(seconds=7))
    assert greet.upstream_task_ids == {"step"}


def test_arguments_that_ask_for_nothing_are_accepted():
    quiet = {"email": ["a@example.com"], "email_on_failure": False, "email_on_retry": False}
    with DAG(
        "d", default_args={"depends_on_past": False, **quiet}, owner_links={"a": "b"}
    ) as built:
        EmptyOperator(task_id="a", doc_md="Text", pool="default_pool")
    assert built.task_ids == ["a"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: DAG("d", schedule_interval="@daily"), "Use schedule="),
        (lambda: DAG("d", max_active_runs=0), "1 or more"),
        (lambda: DAG("a b"), "only letters"),
        (lambda: EmptyOperator(task_id="a", retires=1), "Did you mean retries"),
        (lambda: EmptyOperator(task_id="a", pool="db"), "pool of a task is not supported"),
        (lambda: EmptyOperator(task_id="a", trigger_rule="any"), "all_success"),
        (lambda: EmptyOperator(task_id="a", outlets=["s3://b/x"]), "Write Asset"),
        (lambda: [EmptyOperator(task_id="a") for _ in "12"], "already has a task a"),
        (lambda: step() >> step, "Call a @task function"),
        (lambda: step.expand(values=[1]), "in a loop"),
        (lambda: task.branch, "AirflowSkipException"),
        (lambda: task(lambda ds="x": ds, task_id="t")(), "may only default to None"),
        (lambda: step(other=1), "no parameter other"),
        (lambda: task(lambda rows: rows, task_id="t")(), "needs a value for rows"),
        (lambda: task(lambda var: var, task_id="t")(), "var is not supported"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(mistake, message):
    with DAG("d"), pytest.raises(Invalid, match=message):
        mistake()

from datetime import timedelta

import pytest

from tidegate import (
    DAG,
    BaseOperator,
    Label,
    TaskGroup,
    chain,
    chain_linear,
    dag,
    setup,
    task,
    task_group,
    teardown,
)
from tidegate.errors import Invalid
from tidegate.operators import EmptyOperator


def upstream(built):
    return {each.task_id: sorted(each.upstream_task_ids) for each in built.tasks}


@task
def step(*values):
    return values


@task
def one(value):
    return value


def empty(names):
    return [EmptyOperator(task_id=name) for name in names]


def test_chains_join_lists_pair_by_pair_or_each_to_each_and_pass_through_labels():
    with DAG("d") as built:
        a, b, c, d, e, f, g, h = empty("abcdefgh")
        chain(a, [Label("x"), Label("y")], [b, c], [d, e])
        chain_linear([d, e], [f, g])
        h << Label("z") << [f, g]
    joined = {name: "".join(parents) for name, parents in upstream(built).items()}
    assert joined == dict(zip("abcdefgh", ["", "a", "a", "b", "c", "de", "de", "fg"], strict=True))


def test_groups_prefix_ids_pass_on_defaults_and_are_joined_at_their_ends():
    @task_group(default_args={"retries": 2})
    def inner():
        step(step())

    with DAG("d", default_args={"retries": 1, "owner": "me"}) as built:
        first, last = empty("az")
        with TaskGroup("outer") as outer:
            inner() >> inner()
        first >> TaskGroup("hollow") >> outer >> last
    assert upstream(built) == {
        "a": [],
        "outer.inner.step": ["a"],
        "outer.inner.step__1": ["outer.inner.step"],
        "outer.inner__1.step": ["outer.inner.step__1"],
        "outer.inner__1.step__1": ["outer.inner__1.step"],
        "z": ["outer.inner__1.step__1"],
    }
    assert (outer["inner"]["step"].retries, outer["inner"]["step"].owner) == (2, "me")


def test_what_follows_a_group_does_not_wait_for_its_teardown():
    with DAG("d") as built:
        with TaskGroup("g") as group:
            up, work, down = empty("uwd")
            up >> work >> down.as_teardown(setups=up)
        group >> empty("z")
    assert upstream(built)["z"] == ["g.w"]


def test_a_repeated_task_is_numbered_past_the_highest_number_in_use():
    with DAG("d") as built:
        step(), step.override(task_id="step__7")(), step()
    assert built.task_ids == ["step", "step__7", "step__8"]


def test_a_with_block_puts_its_tasks_between_setup_and_teardown():
    with DAG("d") as built, teardown(one.override(task_id="down"))(setup(step)()):
        a, b = empty("ab")
        a >> b
    assert upstream(built) == {"step": [], "a": ["step"], "b": ["a"], "down": ["b", "step"]}
    assert built.get_task("down").trigger_rule == "all_done_setup_success"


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
        (lambda: EmptyOperator(task_id="a", run_as_user="x"), "run_as_user of a task is not"),
        (lambda: EmptyOperator(task_id="a", trigger_rule="any"), "all_success"),
        (lambda: EmptyOperator(task_id="a", outlets=["s3://b/x"]), "Write Asset"),
        (lambda: [EmptyOperator(task_id="a") for _ in "12"], "already has a task a"),
        (lambda: step() >> step, "Call a @task function"),
        (lambda: one.expand(value="abc"), "not str"),
        (lambda: one.expand(value=range(1025)), "limit is 1,024"),
        (lambda: one.partial(value=1).expand(value=[1]), "both partial"),
        (lambda: one.expand(other=[1]), "no parameter other"),
        (lambda: EmptyOperator.partial(task_id="a").expand(pool=["x"]), "Give it to partial"),
        (lambda: task_group(lambda x: one.expand(value=x), group_id="g").expand(x=[[1]]), "inside"),
        (lambda: chain([step(), step()], [step()]), "chain_linear"),
        (lambda: [TaskGroup("g"), TaskGroup("g")], "already has"),
        (lambda: EmptyOperator(task_id="a", on_failure_callback="f"), "takes a function"),
        (lambda: task.virtualenv(lambda: 1, task_id="t")(), "written with def"),
        (lambda: task(lambda ds="x": ds, task_id="t")(), "may only default to None"),
        (lambda: step(other=1), "no parameter other"),
        (lambda: task(lambda rows: rows, task_id="t")(), "needs a value for rows"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(mistake, message):
    with DAG("d"), pytest.raises(Invalid, match=message):
        mistake()

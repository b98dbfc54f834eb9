from datetime import datetime, timedelta


def histories(stack, dag_id):
    """The history of each Step Functions execution of a DAG."""
    machine = stack.client("stepfunctions")
    return [
        machine.get_execution_history(executionArn=execution["executionArn"])["events"]
        for execution in stack.executions()
        if execution["name"].startswith(dag_id)
    ]


def test_branches_run_in_executions_of_their_own_and_the_join_gets_both_values(stack):
    stack.trigger("diamond")

    [run] = stack.wait_for_runs("diamond", 1)
    assert stack.returned(run, "join") == 15
    assert {
        name: (task["state"], task["try_number"]) for name, task in stack.tasks(run).items()
    } == dict.fromkeys(("start", "double", "square", "join"), ("success", 1))
    assert len(histories(stack, "diamond")) == 2


def test_a_retry_delay_is_spent_in_a_wait_state(stack):
    stack.trigger("flaky")

    [run] = stack.wait_for_runs("flaky", 1)
    assert stack.returned(run, "second_time_lucky") == 2
    [history] = histories(stack, "flaky")
    assert [event["type"] for event in history].count("WaitStateEntered") == 1
    second_try = datetime.fromisoformat(stack.tasks(run)["second_time_lucky"]["start_date"])
    assert second_try - datetime.fromisoformat(run["start_date"]) >= timedelta(seconds=3)

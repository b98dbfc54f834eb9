from itertools import pairwise


def test_a_killed_worker_is_retried_and_its_outlet_is_published_once(stack):
    stack.trigger("killed_once")

    [run] = stack.wait_for_runs("killed_once", 1)
    tries = stack.of_run(run, "taskInstances", "work", "tries")["task_instances"]
    assert [(each["try_number"], each["state"]) for each in tries] == [
        (1, "failed"),
        (2, "success"),
    ]
    assert "halfway through try 1" in stack.log(run, "work", 1)
    stack.wait_until(lambda: "again" in stack.log(run, "work", 1), "the retry callback")
    assert "try 1" not in stack.log(run, "work", 2)
    [consumer] = stack.wait_for_runs("after_the_kill", 1)
    [event] = stack.events("survived")
    assert event["extra"] == {"try": 2}
    assert [each["id"] for each in stack.consumed(consumer)] == [event["id"]]


def test_two_dags_take_turns_in_a_pool_whose_last_holder_crashed(stack):
    crashed = stack.trigger("dies_in_the_pool")
    assert stack.wait_for_end(crashed)["state"] == "failed"

    runs = [stack.trigger(dag_id) for dag_id in ("pooled_left", "pooled_right")]

    assert [stack.wait_for_end(run)["state"] for run in runs] == ["success", "success"]
    spans = sorted(stack.returned(run, name) for run in runs for name in ("first", "second"))
    assert all(before[1] <= after[0] for before, after in pairwise(spans))
    pool = stack.api.get("/pools/one_slot")
    assert (pool["open_slots"], pool["scheduled_slots"]) == (1, 0)

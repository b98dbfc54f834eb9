def delivery(stack, event, dag_id):
    return stack.wait_until(lambda: stack.deliveries(event).get(dag_id), "the event's delivery")


def test_an_and_waits_for_both_assets_and_then_runs_once(stack):
    left = stack.emit("left")
    assert delivery(stack, left, "needs_both")["state"] == "pending"
    assert stack.runs("needs_both") == []

    right = stack.emit("right")

    [run] = stack.wait_for_runs("needs_both", 1)
    assert run["run_type"] == "asset_triggered"
    assert {event["id"] for event in stack.consumed(run)} == {left["id"], right["id"]}
    assert stack.returned(run, "sources") == ["left", "right"]
    assert delivery(stack, left, "needs_both")["run_id"] == run["dag_run_id"]


def test_a_paused_dag_drops_events_with_a_reason_and_takes_later_ones(stack):
    assert stack.api.patch("/dags/pausable", {"is_paused": True})["is_paused"] is True
    missed = delivery(stack, stack.emit("pausable_input"), "pausable")
    assert missed["state"] == "dropped"
    assert "paused" in missed["reason"]

    stack.api.patch("/dags/pausable", {"is_paused": False})
    later = stack.emit("pausable_input")

    [run] = stack.wait_for_runs("pausable", 1)
    assert [event["id"] for event in stack.consumed(run)] == [later["id"]]

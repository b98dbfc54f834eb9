def test_a_run_in_progress_finishes_on_the_code_that_it_started_with(dev, stack, tmp_path):
    def change_code_graph_and_data():
        for file in (dev.project / "dags").glob("redeploy.*"):
            file.write_text(file.read_text().replace("old", "new"))

    gate = tmp_path / "gate"
    before = stack.trigger("redeployed", conf={"until": str(gate)})
    stack.wait_until(
        lambda: stack.tasks(before).get("wait", {}).get("state") == "running", "its first task"
    )

    dev.edit(change_code_graph_and_data)
    after = stack.wait_for_end(stack.trigger("redeployed", conf={"until": str(tmp_path)}))
    gate.touch()

    stack.wait_for_runs("redeployed", 2)
    assert stack.returned(after, "new_report") == ["new", "new"]
    assert stack.returned(before, "old_report") == ["old", "old"]
    assert list(stack.tasks(before)) == ["wait", "old_report"]

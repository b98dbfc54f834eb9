"""Faults from outside. Those that take minutes are in benchmarks/faults_on_ministack.py."""

import json


def test_a_stopped_execution_is_replaced_and_its_run_goes_on_where_it_was(stack):
    run = stack.trigger("stopped_asleep")
    stack.wait_until(
        lambda: stack.tasks(run)["second_time"]["state"] == "up_for_retry", "the first try to fail"
    )
    [asleep] = stack.running_executions("stopped_asleep")

    stack.client("stepfunctions").stop_execution(executionArn=asleep["executionArn"])

    assert stack.wait_for_end(run)["state"] == "success"
    assert stack.tasks(run)["second_time"]["try_number"] == 2
    assert len(stack.events("woke_up")) == 1
    ours = [each for each in stack.executions() if each["name"].startswith("stopped_asleep")]
    assert (len(ours), [each["status"] for each in ours].count("ABORTED")) == (2, 1)


def test_an_unreadable_job_holds_up_neither_the_stream_nor_the_sweep(stack):
    table, dynamodb = stack.outputs["Table"], stack.client("dynamodb")
    key = {"pk": {"S": "job#poison"}, "sk": {"S": "job"}}
    text = {"kind": "job", "streamed": "yes", "body": "{", "gsi3pk": "jobs#0", "gsi3sk": "2020"}
    numbers = {"format": {"N": "1"}, "version": {"N": "1"}}
    item = key | numbers | {name: {"S": value} for name, value in text.items()}
    dynamodb.put_item(TableName=table, Item=item)

    stack.emit("after_poison")

    stack.wait_for_runs("behind_the_poison", 1)
    stack.wait_until(lambda: "job#poison" in stack.function_logs(1000), "the job to be named")
    swept = stack.client("lambda").invoke(
        FunctionName=stack.outputs["SchedulerFunction"], Payload=json.dumps({"sweep": True})
    )
    dynamodb.delete_item(TableName=table, Key=key)
    assert "FunctionError" not in swept, swept["Payload"].read()

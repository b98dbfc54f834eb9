import pytest


@pytest.fixture
def worker_calls(stack):
    """Makes an AWS call from inside a task, and returns 'allowed' or the error's code."""

    def call(service, operation, **arguments):
        conf = {"service": service, "operation": operation, "arguments": arguments}
        run = stack.trigger("makes_a_call", conf=conf)
        stack.wait_until(lambda: stack.of_run(run)["state"] == "success", "the call")
        return stack.returned(run, "call")

    return call


def test_a_task_may_write_its_outlets_and_read_its_inlets(stack, worker_calls):
    stack.put("granted", "in/file")

    assert worker_calls("s3", "put_object", Bucket="granted", Key="out/file") == "allowed"
    assert worker_calls("s3", "get_object", Bucket="granted", Key="in/file") == "allowed"
    assert worker_calls("s3", "put_object", Bucket="granted", Key="in/file") == "AccessDenied"


def test_a_task_cannot_write_to_a_bucket_that_no_dag_names(stack, worker_calls):
    stack.s3.create_bucket(Bucket="ungranted")

    assert worker_calls("s3", "put_object", Bucket="ungranted", Key="file") == "AccessDenied"


def test_a_task_cannot_write_the_table(stack, worker_calls):
    table = stack.outputs["Table"]
    schema = stack.client("dynamodb").describe_table(TableName=table)["Table"]["KeySchema"]
    item = {key["AttributeName"]: {"S": "from a task"} for key in schema}

    assert (
        worker_calls("dynamodb", "put_item", TableName=table, Item=item) == "AccessDeniedException"
    )


def test_a_task_cannot_write_the_code(stack, worker_calls):
    where = {"Bucket": stack.outputs["Bucket"], "Key": "releases/code/from-a-task.zip"}

    assert worker_calls("s3", "put_object", **where) == "AccessDenied"


def test_a_task_cannot_read_a_task_token(stack, worker_calls):
    where = {"Bucket": stack.outputs["Bucket"], "Key": "tokens/of-another-task"}
    stack.s3.put_object(**where, Body=b"token")

    assert worker_calls("s3", "get_object", **where) == "AccessDenied"

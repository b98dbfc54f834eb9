import json

import pytest

from tidegate.errors import Invalid


def succeeds(stack, dag_id, **body):
    stack.trigger(dag_id, **body)
    [run] = stack.wait_for_runs(dag_id, 1)
    return run


@pytest.fixture
def alerts(stack):
    """Gives the messages that have come on the alert topic."""
    sqs, sns, topic = stack.client("sqs"), stack.client("sns"), stack.outputs["AlertTopicArn"]
    from_sns = {
        "Effect": "Allow",
        "Principal": {"Service": "sns.amazonaws.com"},
        "Action": "sqs:SendMessage",
        "Resource": "*",
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [from_sns]})
    queue = sqs.create_queue(QueueName="on-call", Attributes={"Policy": policy})["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]
    subscription = sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn["QueueArn"])

    def received():
        messages = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10).get("Messages", [])
        return [json.loads(message["Body"]) for message in messages]

    yield received
    sns.unsubscribe(SubscriptionArn=subscription["SubscriptionArn"])


def test_a_failure_runs_the_callbacks_and_alerts_with_the_error_and_its_log(stack, alerts):
    stack.trigger("calls_back")

    [run] = stack.wait_for_runs("calls_back", 1, "failed")
    assert "well done, fine" in stack.log(run, "fine")
    log = stack.log(run, "broken")
    assert 'raise ValueError("no rows today")' in log
    assert "too bad, broken no rows today" in log
    stack.wait_until(
        lambda: "the run failed at broken" in str(stack.of_run(run, "callbackLogs")),
        "the DAG's callback",
    )
    [alert] = stack.wait_until(
        lambda: [each for each in alerts() if each["Subject"] == "calls_back failed"], "the alert"
    )
    assert "ValueError: no rows today" in alert["Message"]
    folder = alert["Message"].partition("In the stack's bucket: ")[2].partition("\n")[0]
    assert folder
    assert stack.s3.list_objects_v2(Bucket=stack.outputs["Bucket"], Prefix=folder)["KeyCount"]


def test_a_template_gets_the_date_and_params_and_a_wrong_param_creates_no_run(stack):
    with pytest.raises(Invalid, match="rows"):
        stack.trigger("templated", conf={"rows": "many"})

    run = succeeds(stack, "templated", logical_date="2026-03-01", conf={"rows": 7})

    assert stack.returned(run, "echo") == "2026-02-28 sales 7"


def test_variables_and_connections_come_from_both_stores_and_secrets_are_masked(stack):
    ssm, prefix = stack.client("ssm"), f"/tidegate/{stack.name}"
    ssm.put_parameter(Name=f"{prefix}/variables/places", Value='{"region": "Asia"}', Type="String")
    ssm.put_parameter(Name=f"{prefix}/variables/partner", Value="open sesame", Type="SecureString")
    stack.client("secretsmanager").create_secret(
        Name=f"{prefix}/connections/warehouse", SecretString="postgres://kim:p%40ssword@db/sales"
    )

    run = succeeds(stack, "reads_secrets")

    assert stack.returned(run, "read") == ["Asia", "db", len("p@ssword")]
    assert "token: *** password: ***" in stack.log(run, "read")


def test_a_large_value_a_date_and_a_decimal_reach_the_next_task(stack):
    run = succeeds(stack, "large_values")

    assert stack.returned(run, "consume") == [
        4_000_000,
        "datetime.date(2026, 1, 31)",
        "Decimal('0.10')",
    ]


def test_a_task_is_mapped_over_a_result_and_gathered_in_order(stack):
    assert stack.returned(succeeds(stack, "mapped"), "gather") == [1, 4, 9]


def test_a_task_starts_one_run_of_another_dag_with_a_rendered_conf(stack):
    parent = succeeds(stack, "triggers")

    [child] = stack.wait_for_runs("triggered", 1)
    assert stack.returned(child, "conf") == {"from": parent["dag_run_id"]}

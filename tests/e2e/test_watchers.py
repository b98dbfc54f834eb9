import json


def test_an_eventbridge_event_that_matches_gives_a_run(stack):
    entries = [
        {"Source": "erp", "DetailType": "Posted", "Detail": json.dumps({"kind": kind})}
        for kind in ("quote", "invoice")
    ]
    stack.client("events").put_events(Entries=entries)

    [run] = stack.wait_for_runs("on_invoices", 1)
    assert stack.returned(run, "payload")["detail"] == {"kind": "invoice"}
    assert len(stack.events("invoices")) == 1


def test_each_message_on_a_queue_gives_a_run_and_is_deleted(stack):
    sqs = stack.client("sqs")
    url = sqs.get_queue_url(QueueName="inbox")["QueueUrl"]
    attributes = {"shop": {"DataType": "String", "StringValue": "Oslo"}}
    for body in ("first", "second"):
        sqs.send_message(QueueUrl=url, MessageBody=body, MessageAttributes=attributes)

    payloads = [stack.returned(run, "payload") for run in stack.wait_for_runs("on_messages", 2)]

    assert sorted(each["message_batch"][0]["Body"] for each in payloads) == ["first", "second"]
    assert payloads[0]["message_batch"][0]["MessageAttributes"] == attributes
    counts = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
    left = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=counts)["Attributes"]
    assert [left[name] for name in counts] == ["0", "0"]


def test_announcements_reach_an_outside_rule_and_do_not_come_back(stack):
    sqs, bus = stack.client("sqs"), stack.client("events")
    url = sqs.create_queue(QueueName="outside")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]
    about = [{"asset": {"name": ["echo"]}}, {"dag_id": ["on_echo"]}]
    heard = {}
    for number, detail in enumerate(about):
        pattern = json.dumps({"source": ["tidegate"], "detail": detail})
        bus.put_rule(Name=f"outside-{number}", EventPattern=pattern)
        bus.put_targets(Rule=f"outside-{number}", Targets=[{"Id": "q", "Arn": arn["QueueArn"]}])

    def both_heard():
        for message in sqs.receive_message(QueueUrl=url).get("Messages", ()):
            announcement = json.loads(message["Body"])
            heard[announcement["detail-type"]] = announcement["detail"]
        return len(heard) == 2

    event = stack.emit("echo", payload="hello")

    stack.wait_until(both_heard, "the event and its run to be announced")
    assert heard["Asset Event"]["id"] == event["id"]
    assert (heard["Run Ended"]["state"], heard["Run Ended"]["stack"]) == ("success", stack.name)
    assert len(stack.events("echo")) == len(stack.runs("on_echo")) == 1

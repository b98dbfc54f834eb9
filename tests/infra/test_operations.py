from benchmarks.cost import ALARMS


def test_the_alarms_watch_as_many_of_awss_own_metrics_as_the_idle_cost_counts(full_stack):
    alarms = full_stack.all("CloudWatch::Alarm").values()
    metrics = [
        (alarm["Namespace"], alarm["MetricName"], alarm["Dimensions"][-1]["Value"])
        for alarm in alarms
    ]
    assert sorted(metrics) == [
        ("AWS/Lambda", "Errors", "<ControlRunner>"),
        ("AWS/Lambda", "Errors", "<ControlScheduler>:sweep"),
        ("AWS/Lambda", "Errors", "<ControlWatcher>"),
        ("AWS/Lambda", "Invocations", "<ControlScheduler>:sweep"),
        ("AWS/Lambda", "IteratorAge", "<ControlScheduler>"),
        ("AWS/SQS", "ApproximateNumberOfMessagesVisible", "<ControlDeadLetters>"),
    ]
    assert len(metrics) == ALARMS


def test_silence_raises_the_sweeps_alarm_and_no_other(stack):
    alarms = stack.all("CloudWatch::Alarm")
    sweep = alarms.pop("<AlarmsSweepStopped>")
    assert sweep["MetricName"] == "Invocations"
    assert (sweep["ComparisonOperator"], sweep["Threshold"]) == ("LessThanThreshold", 1)
    assert sweep["TreatMissingData"] == "breaching"
    assert {alarm["TreatMissingData"] for alarm in alarms.values()} == {"notBreaching"}


def test_alarms_go_to_the_alert_topic_which_lets_them_in(stack, scratch_stack):
    for each in (stack, scratch_stack):
        for alarm in each.all("CloudWatch::Alarm").values():
            assert alarm["AlarmActions"] == [each.outputs["AlertTopicArn"]]
    statements = stack.one("SNS::TopicPolicy")["PolicyDocument"]["Statement"]
    (allowed,) = (each for each in statements if each["Effect"] == "Allow")
    assert allowed["Principal"] == {"Service": "cloudwatch.amazonaws.com"}
    assert allowed["Action"] == "sns:Publish"
    assert allowed["Condition"] == {"StringEquals": {"aws:SourceAccount": "123456789012"}}


def test_only_orders_and_the_outbox_expire_by_age(stack):
    rules = stack.all("S3::Bucket")["<StorageBucket>"]["LifecycleConfiguration"]["Rules"]
    expiring = {each["Prefix"]: each["ExpirationInDays"] for each in rules if "Prefix" in each}
    assert expiring == {"orders/": 7, "outbox/": 365, "tokens/": 366}

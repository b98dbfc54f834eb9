import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from contextlib import chdir

import pytest

import tidegate_infra
from tests.docs.pages import python_at
from tests.infra.projects import write_project
from tests.infra.templates import Template
from tidegate import limits
from tidegate_infra.outputs import read_outputs

CONTROL = {"scheduler", "runner", "watcher", "api", "registrar"}
OUTPUTS = {
    *("ApiUrl", "Table", "Bucket", "Buckets", "MachineArn", "SchedulerFunction"),
    *("RegistrarFunction", "ScheduleGroup", "SecretsPrefix", "AlertTopicArn", "DeadLetterQueueUrl"),
    *("ReadOnlyPolicyArn", "PublisherPolicyArn", "OperatorPolicyArn", "WatcherFunctionArn"),
}
DEAD_LETTERS = "<ControlDeadLetters>"


def stateful(template):
    return {
        logical_id: (resource["DeletionPolicy"], resource["UpdateReplacePolicy"])
        for logical_id, resource in template.resources.items()
        if resource["Type"] in ("AWS::DynamoDB::Table", "AWS::S3::Bucket")
    }


def upload_rules(template):
    return {
        rule["EventPattern"]["detail"]["bucket"]["name"][0]: rule["EventPattern"]
        for rule in template.all("Events::Rule").values()
        if rule["EventPattern"]["source"] == ["aws.s3"]
    }


def test_data_is_retained_under_logical_ids_that_never_change(stack):
    assert stateful(stack) == {
        "StorageTableB43FDCE7": ("RetainExceptOnCreate", "Retain"),
        "StorageBucket5CB7C8EA": ("RetainExceptOnCreate", "Retain"),
        "StorageDatasales619C5C3E": ("RetainExceptOnCreate", "Retain"),
    }


def test_resources_with_fixed_names_keep_their_logical_ids_and_names(stack):
    # Under a new id, CloudFormation would create the second before it deletes the first.
    named = {
        logical_id: resource["Properties"][key]
        for logical_id, resource in stack.resources.items()
        for key in ("Name", "FunctionName", "StateMachineName")
        if isinstance(resource.get("Properties", {}).get(key), str)
    }
    assert named == {
        "WorkersProfiledefaultF0277B1E": "shop-25b8ab47-worker-default",
        "WorkersProfilebig4407DCF7": "shop-25b8ab47-worker-big",
        "ControlSchedules676B77F4": "shop-25b8ab47",
        "ControlScheduler9F6CC0E6": "shop-25b8ab47-scheduler",
        "ControlMachine9E83C853": "shop-25b8ab47",
        "TriggersSweepAliasF5A52066": "sweep",
        "TriggersSweepBA8E2869": "sweep",
        "TriggersExecutionsDC00D14C": "shop-25b8ab47-executions",
        "TriggersUploadsfinancerates9BE05895": "shop-25b8ab47-s3-2666a324215647d7",
        "TriggersUploadssalesF6274724": "shop-25b8ab47-s3-7f1874f753ac22f2",
        "GatewayApi4EDF2151": "shop-25b8ab47",
    }


def test_a_stage_can_have_its_data_deleted_with_the_stack(scratch_stack):
    assert set(stateful(scratch_stack).values()) == {("Delete", "Delete")}
    removals = scratch_stack.all("Custom::TidegateBucketRemoval")
    assert [each["Keep"] for each in removals.values()] == [False, False]


def test_what_empties_a_bucket_keeps_its_logical_id_and_spares_kept_data(stack):
    # Under a new id, the old one would be deleted in an update, and take its bucket along.
    assert {
        logical_id: resource["Properties"]["Keep"]
        for logical_id, resource in stack.resources.items()
        if resource["Type"] == "Custom::TidegateBucketRemoval"
    } == {"LifecycleRemoval66C5E841": True, "LifecycleRemovalsales79340BDE": True}


def test_the_table_has_its_keys_indexes_stream_and_recovery(stack):
    def keys(schema):
        return [key["AttributeName"] for key in schema["KeySchema"]]

    table = stack.one("DynamoDB::Table")
    assert keys(table) == ["pk", "sk"]
    assert [
        (index["IndexName"], keys(index), index["Projection"]["ProjectionType"])
        for index in table["GlobalSecondaryIndexes"]
    ] == [(f"gsi{n}", [f"gsi{n}pk", f"gsi{n}sk"], "ALL") for n in (1, 2, 3, 4)]
    assert table["BillingMode"] == "PAY_PER_REQUEST"
    assert table["StreamSpecification"] == {"StreamViewType": "NEW_IMAGE"}
    assert table["TimeToLiveSpecification"] == {"AttributeName": "expires_at", "Enabled": True}
    assert table["PointInTimeRecoverySpecification"] == {"PointInTimeRecoveryEnabled": True}


def test_nothing_needs_a_network_reserved_concurrency_or_an_account_wide_setting(stack):
    kinds = {resource["Type"] for resource in stack.resources.values()}
    assert not {kind for kind in kinds if "::EC2::" in kind or kind.endswith("::Account")}
    for function in stack.all("Lambda::Function").values():
        assert not {"VpcConfig", "ReservedConcurrentExecutions"} & set(function)


def test_the_template_names_no_account_region_or_bucket_of_its_own(stack):
    assert not re.search(r'[":]\d{12}[":]|:[a-z]{2}-[a-z]+-\d:', stack.path.read_text())
    assert not any("BucketName" in bucket for bucket in stack.all("S3::Bucket").values())


def test_each_function_has_its_own_role_the_layer_and_logs_that_expire(stack):
    functions, groups = stack.functions, stack.all("Logs::LogGroup")
    assert set(functions) == CONTROL | {"worker-default", "worker-big"}
    assert len({function["Role"] for function in functions.values()}) == len(functions)
    for function in functions.values():
        assert function["Layers"] == ["<FunctionsLayer>"]
        assert function["RecursiveLoop"] == "Allow"
        assert groups[function["LoggingConfig"]["LogGroup"]]["RetentionInDays"] == 30


def test_the_arns_formed_from_names_are_those_of_the_real_resources(stack):
    region = "eu-west-1:123456789012"
    machine = stack.one("StepFunctions::StateMachine")["StateMachineName"]
    scheduler = stack.functions["scheduler"]["FunctionName"]
    for name in CONTROL:
        variables = dict(stack.functions[name]["Environment"]["Variables"])
        if name in ("scheduler", "registrar"):
            assert json.loads(variables.pop("TIDEGATE_KEPT_RULES")) == {
                "prefix": f"{machine}-event-kept-",
                "watcher_arn": "<ControlWatcher>",
                "dead_letter_arn": DEAD_LETTERS,
            }
        assert variables == {
            "POWERTOOLS_SERVICE_NAME": f"tidegate-{name}",
            "TIDEGATE_STACK": "shop",
            "TIDEGATE_TABLE": "<StorageTable>",
            "TIDEGATE_BUCKET": "<StorageBucket>",
            "TIDEGATE_BUCKETS": '{"sales":"<StorageDatasales>"}',
            "TIDEGATE_MACHINE_ARN": f"arn:aws:states:{region}:stateMachine:{machine}",
            "TIDEGATE_SCHEDULE_GROUP": stack.one("Scheduler::ScheduleGroup")["Name"],
            "TIDEGATE_SCHEDULER_ARN": f"arn:aws:lambda:{region}:function:{scheduler}",
            "TIDEGATE_WAKE_ROLE_ARN": "<ControlWakeRole>",
            "TIDEGATE_DEAD_LETTER_ARN": DEAD_LETTERS,
            "TIDEGATE_ALERT_TOPIC_ARN": "<ControlAlerts>",
            "TIDEGATE_SECRETS_PREFIX": stack.outputs["SecretsPrefix"],
            "TIDEGATE_WORKER_PREFIX": stack.functions["worker-big"]["FunctionName"][: -len("big")],
        }


def test_a_profile_shapes_its_worker(stack):
    worker = stack.functions["worker-big"]
    assert (worker["MemorySize"], worker["Timeout"]) == (4096, 60)
    assert worker["Environment"]["Variables"]["MODE"] == "fast"
    assert "MODE" not in stack.functions["worker-default"]["Environment"]["Variables"]


def test_a_stage_has_its_own_names_topic_and_retention(stack, scratch_stack):
    for name in ("scheduler", "worker-default"):
        assert (
            stack.functions[name]["FunctionName"] != scratch_stack.functions[name]["FunctionName"]
        )
    assert not scratch_stack.all("SNS::Topic")
    assert scratch_stack.outputs["AlertTopicArn"].endswith(":on-call")
    assert {each["RetentionInDays"] for each in scratch_stack.all("Logs::LogGroup").values()} == {7}


def test_the_stream_brings_new_jobs_to_the_scheduler_and_gives_up_in_bounded_time(stack):
    mapping = stack.one("Lambda::EventSourceMapping")
    (only,) = mapping["FilterCriteria"]["Filters"]
    assert json.loads(only["Pattern"]) == {
        "eventName": ["INSERT", "MODIFY"],
        "dynamodb": {"NewImage": {"kind": {"S": ["job"]}, "streamed": {"S": ["yes"]}}},
    }
    assert mapping["FunctionName"] == "<ControlScheduler>"
    assert mapping["StartingPosition"] == "TRIM_HORIZON"
    assert "MaximumBatchingWindowInSeconds" not in mapping
    assert mapping["BisectBatchOnFunctionError"]
    assert 0 < mapping["MaximumRetryAttempts"] <= 10
    assert 0 < mapping["MaximumRecordAgeInSeconds"] <= 3600
    assert mapping["DestinationConfig"] == {"OnFailure": {"Destination": DEAD_LETTERS}}


def test_the_sweep_and_broken_executions_call_the_scheduler(stack):
    sweep = stack.one("Scheduler::Schedule")
    assert sweep["ScheduleExpression"] == "rate(5 minutes)"
    assert sweep["Target"]["Arn"] == "<TriggersSweepAlias>"
    assert stack.one("Lambda::Alias") == {
        "Name": "sweep",
        "FunctionName": "<ControlScheduler>",
        "FunctionVersion": "$LATEST",
    }
    assert json.loads(sweep["Target"]["Input"]) == {"sweep": True}
    rule = stack.all("Events::Rule")["<TriggersExecutions>"]
    assert rule["Targets"][0]["Arn"] == "<ControlScheduler>"
    assert rule["EventPattern"]["detail"] == {
        "stateMachineArn": [stack.outputs["MachineArn"]],
        "status": ["FAILED", "TIMED_OUT", "ABORTED"],
    }


def test_whatever_is_delivered_asynchronously_has_a_dead_letter_queue(stack):
    targets = [rule["Targets"][0] for rule in stack.all("Events::Rule").values()]
    for target in [*targets, stack.one("Scheduler::Schedule")["Target"]]:
        assert target["DeadLetterConfig"] == {"Arn": DEAD_LETTERS}
    for name in ("scheduler", "watcher"):
        assert stack.functions[name]["DeadLetterConfig"] == {"TargetArn": DEAD_LETTERS}


def test_a_watched_bucket_has_one_rule_for_its_prefixes(stack):
    rules = upload_rules(stack)
    assert {bucket: rule["detail"]["object"]["key"] for bucket, rule in rules.items()} == {
        "<StorageDatasales>": [{"prefix": "incoming/shop-0"}],
        "finance-rates": [{"prefix": "daily/0"}],
    }
    assert all(rule["detail-type"] == ["Object Created"] for rule in rules.values())


def test_an_existing_bucket_is_told_to_notify_eventbridge_as_a_created_one_is(stack):
    created = stack.all("S3::Bucket")["<StorageDatasales>"]["NotificationConfiguration"]
    assert created == {"EventBridgeConfiguration": {"EventBridgeEnabled": True}}
    assert stack.one("Custom::TidegateNotifications")["Buckets"] == ["finance-rates"]


def test_the_api_is_one_route_that_requires_iam(stack):
    method = stack.one("ApiGateway::Method")
    assert (method["HttpMethod"], method["AuthorizationType"]) == ("ANY", "AWS_IAM")
    assert "<ControlApi>" in method["Integration"]["Uri"]
    parts = [resource["PathPart"] for resource in stack.all("ApiGateway::Resource").values()]
    assert parts == ["api", "v2", "{proxy+}"]
    assert not stack.outputs["ApiUrl"].endswith("/")


def test_registration_comes_after_everything_else(stack):
    last = stack.resources["Registration"]
    others = set(stack.resources) - {"Registration"}
    assert set(last["DependsOn"]) == others
    assert stack.one("Custom::TidegateRelease")["ServiceToken"] == "<ControlRegistrar>"


def test_two_hundred_dags_have_the_same_resources_as_one(stack, large_stack):
    assert set(large_stack.resources) == set(stack.resources)


def test_two_hundred_dags_fit_the_quotas_for_patterns_and_policies(large_stack):
    def deployed_size(document):
        text = json.dumps(document, separators=(",", ":"))
        text = text.replace("<StorageTable>", "t" * 200)
        return len(re.sub(r"<Storage\w+>", "arn:aws:s3:::" + "b" * 63, text))

    for pattern in upload_rules(large_stack).values():
        assert deployed_size(pattern) <= limits.EVENT_PATTERN_CHARS
    for policy in large_stack.all("IAM::ManagedPolicy").values():
        assert deployed_size(policy["PolicyDocument"]) <= limits.MANAGED_POLICY_CHARS


def test_the_local_stack_differs_only_in_what_the_bundles_are_built_for(stack, local_stack):
    def without_bundles(template):
        resources = json.loads(json.dumps(template.resources))
        for resource in resources.values():
            for key in ("Code", "Content", "Runtime", "Architectures"):
                resource.get("Properties", {}).pop(key, None)
        return resources

    assert without_bundles(local_stack) == without_bundles(stack)


def test_the_outputs_have_plain_keys(stack):
    assert set(stack.outputs) == OUTPUTS


def test_the_construct_works_twice_inside_a_stack_of_the_users_own(shop, tmp_path):
    from aws_cdk import App, CfnOutput, Stack

    app = App(outdir=str(tmp_path))
    theirs = Stack(app, "a-stack-with-a-long-name-" + "x" * 100)
    CfnOutput(theirs, "ApiUrl", value="theirs")
    first = tidegate_infra.Tidegate(theirs, "First", project=shop)
    tidegate_infra.Tidegate(theirs, "Second", project=str(shop))
    app.synth()

    template = Template(tmp_path / theirs.template_file)
    functions = template.all("Lambda::Function").values()
    names = [function["FunctionName"] for function in functions if "FunctionName" in function]
    assert len(set(names)) == len(names) == 6
    assert max(map(len, names)) <= 64
    assert (set(first.buckets), set(first.worker_roles)) == ({"sales"}, {"default", "big"})
    described = [
        {"OutputKey": key, "OutputValue": template.outputs[key], **output}
        for key, output in template.raw["Outputs"].items()
        if not key.startswith("Second")
    ]
    assert set(read_outputs(described)) == OUTPUTS
    assert read_outputs(described)["ApiUrl"].startswith("https://")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("dags/broken.py", "from tidegate import DAG\n\n1 / 0\n", "broken.py:3"),
        ("tidegate.toml", "bukets = []", "did you mean 'buckets'?"),
        ("tidegate.toml", "[stages.dev]", "has no [stages.scratch]"),
    ],
)
def test_a_mistake_in_the_project_stops_the_app_with_a_message(tmp_path, file, content, message):
    (write_project(tmp_path) / file).write_text(content)
    context = json.dumps({"project": str(tmp_path), "stage": "scratch"})
    done = subprocess.run(
        [sys.executable, "-m", "tidegate_infra"],
        env={**os.environ, "CDK_CONTEXT_JSON": context, "CDK_OUTDIR": str(tmp_path / "out")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_sample_in_the_docs_grants_to_and_from_the_construct(shop, stack, tmp_path):
    from aws_cdk import App, Stack, aws_iam, aws_secretsmanager

    # The fixture `stack` has built the bundles.
    project = shutil.copytree(shop, tmp_path / "pipelines", copy_function=os.link)
    (project / "tidegate.toml").unlink()
    (project / "tidegate.toml").write_text('buckets = ["sales"]')
    (tmp_path / "sample.py").write_text(*python_at("deploying#in-your-own-cdk-app"))
    app = App(outdir=str(tmp_path / "out"))
    theirs = Stack(app, "Theirs")
    secret, uploader = aws_secretsmanager.Secret(theirs, "Key"), aws_iam.User(theirs, "Uploader")

    with chdir(tmp_path):
        runpy.run_path("sample.py", {"stack": theirs, "secret": secret, "uploader": uploader})
    app.synth()

    policies = Template(tmp_path / "out" / theirs.template_file).all("IAM::Policy").values()
    assert any("<Key>" in str(policy) and "Roles" in policy for policy in policies)
    assert any("s3:PutObject" in str(policy) and "Users" in policy for policy in policies)

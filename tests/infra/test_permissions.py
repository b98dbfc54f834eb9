"""Each role's grants, in full: one that is added must be added here."""

from fnmatch import fnmatchcase

import pytest

TABLE = {"<StorageTable>"}
READ_TABLE = {
    f"dynamodb:{action}": {*TABLE, "<StorageTable>/index/*"}
    for action in ("GetItem", "BatchGetItem", "Query")
}
WRITE_TABLE = {
    f"dynamodb:{name}": TABLE for name in ("PutItem", "DeleteItem", "ConditionCheckItem")
}
DEAD_LETTERS = {"<ControlDeadLetters>"}


def own(*folders):
    return {f"<StorageBucket>/{folder}/*" for folder in folders}


def s3(*paths):
    return {f"arn:aws:s3:::{path}" for path in paths}


def arn(stack, service, resource):
    name = stack.outputs["ScheduleGroup"]
    return {f"arn:aws:{service}:eu-west-1:123456789012:{resource.format(name)}"}


def grants(stack, function):
    """Besides writing to its own log group, which is checked on the way."""
    allowed = stack.allowed(stack.functions[function]["Role"])
    group = {stack.functions[function]["LoggingConfig"]["LogGroup"]}
    assert allowed.pop("logs:CreateLogStream") == allowed.pop("logs:PutLogEvents") == group
    return allowed


@pytest.mark.parametrize("function", ["scheduler", "runner", "watcher", "api", "registrar"])
def test_a_control_function_may_do_only_what_it_needs(stack, function):
    start = {"states:StartExecution": {stack.outputs["MachineArn"]}}
    resume = {"states:SendTaskSuccess": {"*"}, "states:SendTaskFailure": {"*"}}
    stop = {"states:StopExecution": arn(stack, "states", "execution:{}:*")}
    timetables = {"lambda:InvokeFunction": arn(stack, "lambda", "function:{}-worker-default")}
    kept_rules = arn(stack, "events", "rule/*{}-event-kept-*")
    remove_rules = dict.fromkeys(["events:RemoveTargets", "events:DeleteRule"], kept_rules)
    particular = {
        "scheduler": {
            **start,
            **stop,
            **resume,
            **timetables,
            **{
                f"dynamodb:{n}": TABLE for n in ("DescribeStream", "GetRecords", "GetShardIterator")
            },
            **{
                f"sqs:{n}": DEAD_LETTERS
                for n in ("SendMessage", "GetQueueAttributes", "GetQueueUrl")
            },
            **remove_rules,
            "dynamodb:ListStreams": {"*"},
            "states:DescribeExecution": arn(stack, "states", "execution:{}:*"),
            "scheduler:CreateSchedule": arn(stack, "scheduler", "schedule/{}/*"),
            "events:PutEvents": arn(stack, "events", "event-bus/default"),
            "iam:PassRole": {"<ControlWakeRole>"},
            "sns:Publish": {"<ControlAlerts>"},
            "s3:GetObject": own("releases", "outbox", "tokens"),
            "s3:DeleteObject": own("logs", "xcoms", "outcomes", "state"),
        },
        "runner": {
            **start,
            **stop,
            **resume,
            **timetables,
            "s3:GetObject": own("releases", "outcomes", "tokens"),
            "s3:PutObject": own("outbox", "tokens"),
        },
        "watcher": {"sqs:SendMessage": DEAD_LETTERS},
        "api": {
            **timetables,
            "s3:GetObject": own("releases", "logs", "xcoms", "state"),
            "s3:PutObject": own("state"),
            "s3:DeleteObject": own("state"),
            "ssm:DescribeParameters": {"*"},
            "secretsmanager:ListSecrets": {"*"},
        },
        "registrar": {
            **start,
            **timetables,
            "s3:GetObject": own("releases") | s3("cdk-hnb659fds-assets-123456789012-eu-west-1/*"),
            "s3:PutObject": own("releases"),
            **remove_rules,
            **dict.fromkeys(["events:PutRule", "events:PutTargets"], kept_rules),
            "lambda:GetAccountSettings": {"*"},
            "cloudformation:DescribeStacks": {"<AWS::StackId>"},
            **{
                f"s3:{n}": s3("finance-rates")
                for n in ("GetBucketLocation", "GetBucketNotification", "PutBucketNotification")
            },
            **{
                f"s3:{n}": {"<StorageBucket>", "<StorageBucket>/*"}
                for n in (
                    "ListBucketVersions",
                    "DeleteObject",
                    "DeleteObjectVersion",
                    "DeleteBucket",
                )
            },
            **stop,
            "states:ListExecutions": {stack.outputs["MachineArn"]},
            "scheduler:ListSchedules": {"*"},
            "scheduler:DeleteSchedule": arn(stack, "scheduler", "schedule/{}/*"),
            "iam:ListEntitiesForPolicy": {
                f"<Access{n}>" for n in ("ReadOnly", "Publisher", "Operator")
            },
            **{f"iam:Detach{n}Policy": {"*"} for n in ("Role", "User", "Group")},
        },
    }
    assert grants(stack, function) == {
        **READ_TABLE,
        **WRITE_TABLE,
        "s3:ListBucket": {"<StorageBucket>"},
        "s3:GetObject": own("releases"),
        **particular[function],
    }


def test_a_worker_may_read_the_table_and_use_the_places_that_the_dags_name(stack):
    buckets = s3("<StorageDatasales>", "finance-rates", "warehouse")
    written = s3("<StorageDatasales>/*", "warehouse/reports/0", "warehouse/reports/0/*")
    read = written | s3("finance-rates/daily/0", "finance-rates/daily/0/*")
    read |= s3("warehouse/customers/0", "warehouse/customers/0/*")
    assert grants(stack, "worker-default") == {
        **READ_TABLE,
        "s3:ListBucket": buckets | {"<StorageBucket>"},
        "s3:GetBucketLocation": buckets,
        "s3:GetObject": read | own("releases", "xcoms", "state"),
        "s3:GetObjectVersion": read,
        "s3:GetObjectTagging": read,
        "s3:PutObject": written | own("xcoms", "logs", "outcomes", "state"),
        "s3:PutObjectTagging": written,
        "s3:DeleteObject": written | own("state"),
        "s3:AbortMultipartUpload": written,
        "ssm:GetParameter": arn(stack, "ssm", "parameter/tidegate/shop/variables/*")
        | arn(stack, "ssm", "parameter/tidegate/shop/connections/*"),
        "ssm:PutParameter": arn(stack, "ssm", "parameter/tidegate/shop/variables/*"),
        "ssm:DeleteParameter": arn(stack, "ssm", "parameter/tidegate/shop/variables/*"),
        "ssm:GetParametersByPath": arn(stack, "ssm", "parameter/tidegate/shop/variables/*")
        | arn(stack, "ssm", "parameter/tidegate/shop/variables"),
        "secretsmanager:GetSecretValue": (
            arn(stack, "secretsmanager", "secret:/tidegate/shop/variables/*")
            | arn(stack, "secretsmanager", "secret:/tidegate/shop/connections/*")
        ),
    }
    variables = stack.functions["worker-default"]["Environment"]["Variables"]
    assert (
        variables["TIDEGATE_SECRETS_PREFIX"] == stack.outputs["SecretsPrefix"] == "/tidegate/shop"
    )


def test_workers_may_send_mail_only_as_the_sender_that_the_settings_name(stack, full_stack):
    policy = full_stack.all("IAM::ManagedPolicy")["<WorkersMail>"]
    [statement] = policy["PolicyDocument"]["Statement"]

    assert statement["Condition"] == {"StringEquals": {"ses:FromAddress": "data@example.com"}}
    assert statement["Action"] in grants(full_stack, "worker-default")
    assert statement["Action"] not in grants(stack, "worker-default")


def test_a_profiles_statements_go_to_its_worker_alone(stack):
    assert grants(stack, "worker-big") == {
        **grants(stack, "worker-default"),
        "athena:GetWorkGroup": {"arn:aws:athena:*:*:workgroup/a"},
    }


@pytest.mark.parametrize("worker", ["worker-default", "worker-big"])
def test_no_grant_can_let_a_worker_read_a_token_or_write_the_table_or_the_code(stack, worker):
    role = stack.functions[worker]["Role"]
    tokens, bucket, table = (each for each in stack.statements(role) if each["Effect"] == "Deny")
    assert (tokens["Action"], {tokens["Resource"]}) == ("s3:*", own("tokens"))
    assert bucket["NotAction"] == ["s3:Get*", "s3:List*"]
    assert set(bucket["Resource"]) == {"<StorageBucket>"} | own("releases", "outbox")
    assert (set(table["NotAction"]), {table["Resource"]}) == (set(READ_TABLE), TABLE)

    policy = stack.all("S3::BucketPolicy")["<StorageBucketPolicy>"]["PolicyDocument"]
    (fence,) = (each for each in policy["Statement"] if "NotResource" in each)
    assert fence["Effect"] == "Deny"
    assert set(fence["NotResource"]) == own("xcoms", "logs", "outcomes", "state")
    assert role in fence["Condition"]["ArnEquals"]["aws:PrincipalArn"]


def test_the_wake_role_is_passed_only_to_scheduler_and_calls_only_the_scheduler_function(stack):
    statements = stack.statements(stack.functions["scheduler"]["Role"])
    (passing,) = (each for each in statements if each["Action"] == "iam:PassRole")
    assert passing["Condition"] == {
        "StringEquals": {"iam:PassedToService": "scheduler.amazonaws.com"}
    }
    (trust,) = stack.all("IAM::Role")["<ControlWakeRole>"]["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"Service": "scheduler.amazonaws.com"}
    assert trust["Condition"] == {"StringEquals": {"aws:SourceAccount": "123456789012"}}
    assert stack.allowed("<ControlWakeRole>") == {
        "lambda:InvokeFunction": arn(stack, "lambda", "function:{}-scheduler")
        | arn(stack, "lambda", "function:{}-scheduler:sweep"),
        "sqs:SendMessage": DEAD_LETTERS,
    }


def test_the_machine_may_invoke_the_runner_and_the_workers(stack):
    assert stack.allowed(stack.one("StepFunctions::StateMachine")["RoleArn"]) == {
        "lambda:InvokeFunction": {"<ControlRunner>"}
        | arn(stack, "lambda", "function:{}-worker-default")
        | arn(stack, "lambda", "function:{}-worker-big")
    }


def test_each_rule_may_call_its_target_and_write_dead_letters(full_stack):
    stack = full_stack
    policy = stack.all("SQS::QueuePolicy")["<ControlDeadLettersPolicy>"]["PolicyDocument"]
    (senders,) = (each for each in policy["Statement"] if each["Effect"] == "Allow")
    for rule in stack.all("Events::Rule").values():
        path = filter(None, ["rule", rule.get("EventBusName"), rule["Name"]])
        (rule_arn,) = arn(stack, "events", "/".join(path))
        assert fnmatchcase(rule_arn, senders["Condition"]["ArnLike"]["aws:SourceArn"])
        assert [
            permission["FunctionName"]
            for permission in stack.all("Lambda::Permission").values()
            if fnmatchcase(rule_arn, permission["SourceArn"])
        ] == [rule["Targets"][0]["Arn"]]

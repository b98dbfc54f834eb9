import json

from tests.infra.templates import listed
from tests.infra.test_permissions import arn, grants

DEFAULT_ROLE, HUGE_ROLE, GPU_ROLE = (f"<WorkersProfile{n}Role>" for n in ("default", "huge", "gpu"))
EXECUTION_ROLE = "<ContainersExecutionRole>"
REPORT = {f"states:SendTask{what}": {"*"} for what in ("Success", "Failure", "Heartbeat")}


def definitions(stack):
    found = stack.all("ECS::TaskDefinition").values()
    return {each["Family"].rpartition("-")[2]: each for each in found}


def trusted(stack, role):
    statements = stack.all("IAM::Role")[role]["AssumeRolePolicyDocument"]["Statement"]
    return {
        who for each in statements for all_ in each["Principal"].values() for who in listed(all_)
    }


def test_a_stack_whose_tasks_all_run_on_lambda_has_no_queue_or_container(stack):
    assert not [each for each in stack.resources.values() if "::ECS::" in each["Type"]]
    assert set(stack.all("SQS::Queue")) == {"<ControlDeadLetters>"}


def test_only_the_profiles_in_use_get_a_queue_or_a_task_definition(full_stack):
    assert set(definitions(full_stack)) == {"default", "huge"}
    queues = json.loads(full_stack.outputs["Queues"])
    assert {name: queue["role"] for name, queue in queues.items()} == {"gpu": GPU_ROLE}
    assert queues["gpu"]["environment"]["DEVICE"] == "cuda"
    assert full_stack.all("SQS::Queue")[queues["gpu"]["url"]]["FifoQueue"]
    workers = {name for name in full_stack.functions if name.startswith("worker")}
    assert workers == {"worker-default", "worker-inside"}


def test_a_container_is_a_stock_python_on_the_architecture_of_the_bundles(full_stack):
    definition = definitions(full_stack)["default"]
    [container] = definition["ContainerDefinitions"]
    assert definition["RequiresCompatibilities"] == ["FARGATE"]
    assert definition["NetworkMode"] == "awsvpc"
    assert (definition["Cpu"], definition["Memory"]) == ("512", "1024")
    assert definition["RuntimePlatform"]["CpuArchitecture"] == "ARM64"
    assert container["Image"].endswith("/python:3.13-slim")
    variables = {each["Name"]: each["Value"] for each in container["Environment"]}
    assert variables["TIDEGATE_PYTHON"] == "3.13 on arm64"


def test_a_containers_bundles_stay_readable_when_an_update_changes_its_role(full_stack):
    definition = definitions(full_stack)["default"]
    [container] = definition["ContainerDefinitions"]
    variables = {each["Name"]: each["Value"] for each in container["Environment"]}
    bundles = {each["object"] for each in json.loads(variables["TIDEGATE_BUNDLES"])}
    copied = [each for each in full_stack.resources.values() if "TidegatePackages" in each["Type"]]
    names = {file["Name"] for file in copied[0]["Properties"]["Files"]}
    assert len(bundles) == 3
    assert bundles == {f"<StorageBucket>/releases/packages/{name}" for name in names}
    readable = full_stack.allowed(definition["TaskRoleArn"])["s3:GetObject"]
    assert "<StorageBucket>/releases/*" in readable


def test_a_profile_gives_its_own_image_and_size(full_stack):
    definition = definitions(full_stack)["huge"]
    assert (definition["Cpu"], definition["Memory"]) == ("4096", "20480")
    assert definition["ContainerDefinitions"][0]["Image"].endswith("/team/etl:1")
    assert full_stack.allowed(definition["ExecutionRoleArn"]) == {
        **{f"logs:{n}": {"<ContainersLogs>"} for n in ("CreateLogStream", "PutLogEvents")},
        **{
            f"ecr:{n}": {"arn:aws:ecr:eu-west-1:210987654321:repository/team/etl"}
            for n in ("BatchGetImage", "GetDownloadUrlForLayer")
        },
        "ecr:GetAuthorizationToken": {"*"},
    }


def test_containers_use_the_profiles_subnets_or_public_ones_with_no_nat(full_stack):
    variables = full_stack.functions["runner"]["Environment"]["Variables"]
    assert json.loads(variables["TIDEGATE_NETWORKS"]) == {
        "default": {
            "subnets": ["<ContainersNetworkSubnet0>", "<ContainersNetworkSubnet1>"],
            "securityGroups": ["<ContainersNetworkGroup>"],
            "assignPublicIp": "ENABLED",
        },
        "huge": {
            "subnets": ["subnet-0123abcd"],
            "securityGroups": ["sg-0123abcd"],
            "assignPublicIp": "DISABLED",
        },
    }
    assert not full_stack.all("EC2::NatGateway")
    assert full_stack.one("EC2::Route")["GatewayId"] == "<ContainersNetworkGateway>"
    assert len(full_stack.all("EC2::SubnetRouteTableAssociation")) == 2
    assert "SecurityGroupIngress" not in full_stack.one("EC2::SecurityGroup")


def test_a_profiles_pythonpath_keeps_the_layer_and_the_runtime(full_stack):
    variables = full_stack.functions["worker-inside"]["Environment"]["Variables"]
    assert variables["PYTHONPATH"] == "/opt/airflow:/opt/python:/var/runtime"


def test_a_function_joins_its_profiles_network(full_stack):
    assert full_stack.functions["worker-inside"]["VpcConfig"] == {
        "SubnetIds": ["subnet-0123abcd"],
        "SecurityGroupIds": ["sg-0123abcd"],
    }
    assert grants(full_stack, "worker-inside")["ec2:CreateNetworkInterface"] == {"*"}


def test_tasks_have_a_lambda_workers_grants_and_denials_on_every_executor(full_stack):
    roles = full_stack.all("IAM::Role")
    policy = full_stack.all("S3::BucketPolicy")["<StorageBucketPolicy>"]["PolicyDocument"]
    (fence,) = (each for each in policy["Statement"] if "NotResource" in each)
    for role in (HUGE_ROLE, GPU_ROLE):
        assert roles[role]["ManagedPolicyArns"] == roles[DEFAULT_ROLE]["ManagedPolicyArns"]
        assert role in fence["Condition"]["ArnEquals"]["aws:PrincipalArn"]
    assert REPORT.items() <= full_stack.allowed(HUGE_ROLE).items()
    assert full_stack.allowed(GPU_ROLE)["glue:GetTable"] == {"*"}
    assert trusted(full_stack, DEFAULT_ROLE) == {"lambda.amazonaws.com", "ecs-tasks.amazonaws.com"}
    assert trusted(full_stack, HUGE_ROLE) == {"ecs-tasks.amazonaws.com"}
    assert trusted(full_stack, GPU_ROLE) == {"arn:aws:iam::123456789012:root"}


def test_the_runner_starts_tries_and_the_scheduler_looks_after_containers(full_stack):
    runner, scheduler = grants(full_stack, "runner"), grants(full_stack, "scheduler")
    assert runner["sqs:SendMessage"] == runner["sqs:GetQueueUrl"] == {"<Queueinggpu>"}
    assert runner["ecs:RunTask"] == {
        f"arn:aws:ecs:eu-west-1:123456789012:task-definition/{each['Family']}:*"
        for each in definitions(full_stack).values()
    }
    assert runner["iam:PassRole"] == {DEFAULT_ROLE, HUGE_ROLE, EXECUTION_ROLE}
    statements = full_stack.statements(full_stack.functions["runner"]["Role"])
    (passing,) = (each for each in statements if each["Action"] == "iam:PassRole")
    assert passing["Condition"]["StringEquals"] == {
        "iam:PassedToService": "ecs-tasks.amazonaws.com"
    }
    cluster = full_stack.one("ECS::Cluster")["ClusterName"]
    tasks = arn(full_stack, "ecs", f"task/{cluster}/*")
    assert scheduler["ecs:DescribeTasks"] == scheduler["ecs:StopTask"] == tasks


def test_a_queue_workers_machine_may_take_orders_report_and_lend_the_role(full_stack):
    assert full_stack.allowed_by(full_stack.outputs["QueueWorkerPolicyArn"]) == {
        **REPORT,
        **{f"sqs:{n}": {"<Queueinggpu>"} for n in ("ReceiveMessage", "DeleteMessage")},
        "sqs:ChangeMessageVisibility": {"<Queueinggpu>"},
        "sts:AssumeRole": {GPU_ROLE},
        "cloudformation:DescribeStacks": {"<AWS::StackId>"},
    }

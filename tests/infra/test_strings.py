"""The template's values, held to the models of the calls that CloudFormation makes with them."""

import json
import re

import pytest
from botocore.session import Session

from tests.infra.templates import readable
from tests.support.strict.aws_rules import violations

# The calls that create each type of resource. Their arguments are named as its properties are.
CALLS = {
    "ApiGateway::Authorizer": "apigateway CreateAuthorizer",
    "ApiGateway::Deployment": "apigateway CreateDeployment",
    "ApiGateway::Method": "apigateway PutMethod",
    "ApiGateway::Resource": "apigateway CreateResource",
    "ApiGateway::RestApi": "apigateway CreateRestApi",
    "ApiGateway::Stage": "apigateway CreateStage",
    "CloudWatch::Alarm": "cloudwatch PutMetricAlarm",
    "Cognito::UserPool": "cognito-idp CreateUserPool",
    "Cognito::UserPoolClient": "cognito-idp CreateUserPoolClient",
    "Cognito::UserPoolDomain": "cognito-idp CreateUserPoolDomain",
    "Cognito::UserPoolGroup": "cognito-idp CreateGroup",
    "Cognito::UserPoolIdentityProvider": "cognito-idp CreateIdentityProvider",
    "DynamoDB::Table": "dynamodb CreateTable",
    "EC2::InternetGateway": "ec2 CreateInternetGateway",
    "EC2::Route": "ec2 CreateRoute",
    "EC2::RouteTable": "ec2 CreateRouteTable",
    "EC2::SecurityGroup": "ec2 CreateSecurityGroup",
    "EC2::Subnet": "ec2 CreateSubnet",
    "EC2::SubnetRouteTableAssociation": "ec2 AssociateRouteTable",
    "EC2::VPC": "ec2 CreateVpc",
    "EC2::VPCGatewayAttachment": "ec2 AttachInternetGateway",
    "ECS::Cluster": "ecs CreateCluster",
    "ECS::TaskDefinition": "ecs RegisterTaskDefinition",
    "Events::Rule": "events PutRule PutTargets",
    "IAM::ManagedPolicy": "iam CreatePolicy",
    "IAM::Policy": "iam PutRolePolicy",
    "IAM::Role": "iam CreateRole",
    "Lambda::Alias": "lambda CreateAlias",
    "Lambda::EventInvokeConfig": "lambda PutFunctionEventInvokeConfig",
    "Lambda::EventSourceMapping": "lambda CreateEventSourceMapping",
    "Lambda::Function": "lambda CreateFunction PutFunctionRecursionConfig",
    "Lambda::LayerVersion": "lambda PublishLayerVersion",
    "Lambda::Permission": "lambda AddPermission",
    "Logs::LogGroup": "logs CreateLogGroup PutRetentionPolicy",
    "S3::Bucket": "s3 PutBucketLifecycleConfiguration",
    "S3::BucketPolicy": "s3 PutBucketPolicy",
    "SNS::Topic": "sns CreateTopic",
    "SNS::TopicPolicy": "sns SetTopicAttributes",
    "SQS::Queue": "sqs CreateQueue",
    "SQS::QueuePolicy": "sqs SetQueueAttributes",
    "Scheduler::Schedule": "scheduler CreateSchedule",
    "Scheduler::ScheduleGroup": "scheduler CreateScheduleGroup",
    "StepFunctions::StateMachine": "stepfunctions CreateStateMachine",
}
RENAMED = {
    "statemachinename": "name",
    "statemachinetype": "type",
    "definitionstring": "definition",
}
# What `readable` leaves where only a deploy can tell the value.
REFERENCE = re.compile(r"<[A-Z][\w:]*>|\{\{resolve:")
MODELS = Session()


def as_argument(shape, value):
    """None where CloudFormation's form is not the call's, or the value is not known yet."""
    match shape.type_name, value:
        case "structure", dict():
            names = {name.lower(): name for name in shape.members}
            given = {names.get(RENAMED.get(k.lower(), k.lower())): v for k, v in value.items()}
            found = {k: as_argument(shape.members[k], v) for k, v in given.items() if k}
            return {name: part for name, part in found.items() if part is not None}
        case "list", list():
            parts = [as_argument(shape.member, part) for part in value]
            return [part for part in parts if part is not None] or None
        case "map", dict():
            parts = {key: as_argument(shape.value, part) for key, part in value.items()}
            return {key: part for key, part in parts.items() if part is not None}
        case "string", dict() if not any(key.startswith("Fn::") for key in value):
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        case "string", str() if value.startswith('{"') or not REFERENCE.search(value):
            return value
        case "integer" | "long", int():
            return value
    return None


def refused(resources):
    for name, resource in resources.items():
        if resource["Type"].startswith("Custom::"):
            continue
        service, *operations = CALLS[resource["Type"].removeprefix("AWS::")].split()
        for operation in operations:
            shape = MODELS.get_service_model(service).operation_model(operation).input_shape
            properties = readable(resource.get("Properties", {}))
            yield from violations(shape, as_argument(shape, properties), name)


def test_aws_would_accept_each_value_in_the_template(stack, large_stack, full_stack):
    for template in (stack, large_stack, full_stack):
        assert list(refused(template.resources)) == []


@pytest.mark.parametrize(
    ("kind", "properties", "complaint"),
    [
        ("IAM::ManagedPolicy", {"PolicyDocument": {"Resource": "売上"}}, "does not match"),
        ("Events::Rule", {"Name": "n" * 65}, "65 is outside 1 to 64"),
        ("Events::Rule", {"Targets": [{"Id": "a b"}]}, "does not match"),
        ("Lambda::Function", {"Architectures": ["aarch64"]}, "is not one of"),
        ("Lambda::Function", {"Environment": {"Variables": {"A-B": "c"}}}, "does not match"),
    ],
)
def test_a_value_that_aws_would_refuse_is_found(kind, properties, complaint):
    [found] = refused({"Planted": {"Type": f"AWS::{kind}", "Properties": properties}})
    assert complaint in found

"""The template, as others' tools see it: they know rules of AWS that no emulator enforces."""

import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path

from tests.infra.projects import full_plan
from tidegate_infra.synth import add_stack

REPOSITORY = Path(__file__).parents[2]

# The findings of cdk-nag that stand, as patterns over "<rule> <construct path>", and why.
ACCEPTED = {
    r"S1 .*/Storage/": "Access logs need one more bucket, which would grow with every task.",
    r"IAM5\[Resource::<StorageBucket\w+\.Arn>/\*\] .*/Registrar/": "It empties the bucket.",
    r"IAM5\[Resource::\*\] .*/WindDown/": "Conditions confine all but ListSchedules.",
    r"IAM5\[Resource::<Storage(Table|Bucket)\w+\.Arn>/\w+/\*\]": "One folder, or the indexes.",
    r"IAM5\[Resource::.*:s3:::.*\*\] .*/Workers/": "The places that the DAGs name.",
    r"IAM5\[Resource::\*\] .*/\[gpu\]/": "The test project's own statement.",
    r"IAM5\[Resource::.*:s3:::cdk-.*/(Registrar|Copier)/": "A rollback reads an earlier deploy.",
    r"IAM5\[Resource::.*/releases/packages/\*\] .*/Copier/": "The files are named by their hashes.",
    r"IAM5\[Resource::.*:(schedule/|execution:)shop-": "These are named at run time.",
    r"IAM5\[Resource::.*:rule/\*shop-.*-event-kept-\*\]": "These too, and they are on any bus.",
    r"IAM5\[Resource::\*\] .*/(Scheduler|Runner)/": "SendTaskSuccess and ListStreams take none.",
    r"IAM5\[Resource::\*\] .*/Control/Api/": "DescribeParameters and ListSecrets take none.",
    r"IAM5\[Resource::\*\] .*/Registrar/": "GetAccountSettings takes none.",
    r"IAM5\[Resource::.*/tidegate/shop/(variables|connections)/\*\]": "Users add these by name.",
    r"IAM5\[Resource::\*\] .*/(\[default\]|\[huge\]|Machines)/": "SendTask* take none.",
    r"IAM5\[Resource::\*\] .*/\[inside\]/": "Lambda requires it for network interfaces.",
    r"IAM5\[Resource::\*\] .*/ExecutionRole/": "GetAuthorizationToken takes none.",
    r"IAM5\[Resource::.*:task(-definition)?/shop-": "Any revision, and tasks named at run time.",
    r"IAM5\[Resource::.*:execute-api:.*\] .*/Access/": "The routes of this API.",
    r"IAM5\[Resource::.*:ses:.*/Workers/Mail/": "A condition confines it to one sender.",
    r"SQS3 .*/Queueing/": "A message that comes a second time is reported and deleted.",
    r"ECS2 ": "The variables are names of resources and the profile's own, which hold no secrets.",
    r"ECS4 ": "Container Insights is paid for by the metric.",
    r"VPC7 ": "Nothing can connect inwards, and flow logs are paid for by the byte.",
    r"L1 ": "The Python version is fixed, because the bundles hold compiled wheels for it.",
    r"SF[12] ": "Step Functions keeps each execution's history; logs and traces would repeat it.",
    r"APIG[16] ": "API Gateway's logging needs a role that is one setting for the whole account.",
    r"APIG2 ": "The function validates requests, and answers as Airflow does.",
    r"APIG3 ": "Only known callers get in, and a web ACL costs more than the idle stack.",
    r"COG4 .*/Gateway/": "Callers are IAM principals.",
    r"(APIG4|COG4) .*/Console/Api/Default/(static/.*)?GET/": "The console's files are public.",
    r"COG1 ": "It asks for twelve characters, and for no kind of character.",
    r"COG[28] ": "A team that wants a second factor signs in with its own identity provider.",
}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_cfn_lint_finds_nothing(stack, large_stack, scratch_stack, full_stack):
    templates = [each.path for each in (stack, large_stack, scratch_stack, full_stack)]
    # W3005 is about a dependency that is stated as well as implied, which CDK does throughout.
    run(Path(sys.executable).with_name("cfn-lint"), "--ignore-checks=W3005", "-t", *templates)


def test_the_deployed_state_machine_is_valid(stack, tmp_path):
    definition = stack.one("StepFunctions::StateMachine")["DefinitionString"]
    runner = "arn:aws:lambda:eu-west-1:123456789012:function:runner"
    path = tmp_path / "machine.json"
    path.write_text(definition.replace("<ControlRunner>", runner))
    run(REPOSITORY / "node_modules/.bin/asl-validator", "--json-path", path)


def test_each_finding_of_cdk_nag_has_a_reason_and_each_reason_a_finding(shop, tmp_path):
    from aws_cdk import App, Validations
    from cdk_nag import AwsSolutionsChecks

    app = App(outdir=str(tmp_path))
    add_stack(app, full_plan(shop))
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    with contextlib.suppress(RuntimeError):  # Any finding raises. They are judged below.
        app.synth()

    findings = [
        f"{violation['ruleName'].removeprefix('AwsSolutions-')} {construct['constructPath']}"
        for report in json.loads((tmp_path / "validation-report.json").read_text())["pluginReports"]
        for violation in report["violations"]
        for construct in violation["violatingConstructs"]
    ]
    assert [each for each in findings if not any(re.match(ok, each) for ok in ACCEPTED)] == []
    assert [ok for ok in ACCEPTED if not any(re.match(ok, each) for each in findings)] == []

"""The state machine as it is synthesized. No emulator enforces its role."""

import json

from tidegate.aws.services import aws_services
from tidegate_infra.definition import definition


def deployed(stack):
    return json.loads(stack.one("StepFunctions::StateMachine")["DefinitionString"])


def test_synthesis_leaves_the_definition_as_the_engines_run_it(stack):
    assert deployed(stack) == definition("<ControlRunner>")


def test_the_machines_role_allows_exactly_what_its_definition_calls(stack):
    functions = stack.functions
    workers = aws_services(
        functions["runner"]["Environment"]["Variables"] | {"TIDEGATE_NETWORKS": "{}"}
    ).workers
    # What the runner can put at $.worker, which must be the names of the stack's workers.
    orderable = {workers.function(profile) for profile in ("default", "big")}
    assert orderable == {f["FunctionName"] for name, f in functions.items() if "worker" in name}

    called = set()
    for state in deployed(stack)["States"].values():
        if state["Type"] != "Task":
            continue
        integration = state["Resource"].removesuffix(".waitForTaskToken")
        assert integration == "arn:aws:states:::lambda:invoke"
        if fixed := state["Parameters"].get("FunctionName"):
            called.add(fixed)
        else:
            assert state["Parameters"]["FunctionName.$"] == "$.worker"
            called |= {f"arn:aws:lambda:eu-west-1:123456789012:function:{n}" for n in orderable}

    role = stack.one("StepFunctions::StateMachine")["RoleArn"]
    assert stack.allowed(role) == {"lambda:InvokeFunction": called}
    (trust,) = stack.all("IAM::Role")[role]["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"Service": "states.amazonaws.com"}

"""The one state machine that every DAG shares. The runner decides; these states only carry out.

    Advance -> Choose -+-> Work      invoke the worker named in the order   -> Advance
                       +-> Sleep     wait until a timestamp                 -> Advance
                       +-> Await     wait to be woken, by task token        -> Advance
                       +-> Dispatch  wait for a queue's worker or container -> Advance
                       +-> Succeed, Fail

It uses JSONPath only, which every Step Functions emulator can run.
"""

from typing import Any

_INVOKE = "lambda:invoke"

# Advance is safe to repeat. If this runs out, the scheduler replaces the failed execution.
_RETRY_RUNNER = {
    "ErrorEquals": ["States.ALL"],
    "IntervalSeconds": 1,
    "BackoffRate": 1.5,
    "MaxDelaySeconds": 30,
    "MaxAttempts": 20,
    "JitterStrategy": "FULL",
}

# A throttled function has not started. Any other error goes to the runner, which counts the try.
_RETRY_THROTTLE = {
    "ErrorEquals": ["Lambda.TooManyRequestsException"],
    "IntervalSeconds": 1,
    "BackoffRate": 2,
    "MaxAttempts": 3,
    "JitterStrategy": "FULL",
}

# States.ALL leaves out a result that is too large, and may not share a catcher.
_CATCH_ALL = [
    {"ErrorEquals": [error], "ResultPath": "$.crash", "Next": "Advance"}
    for error in ("States.DataLimitExceeded", "States.ALL")
]


def definition(runner_arn: str, partition: str = "aws") -> dict[str, Any]:
    invoke = f"arn:{partition}:states:::{_INVOKE}"
    with_token = {
        "Type": "Task",
        "Resource": f"{invoke}.waitForTaskToken",
        "Parameters": {
            "FunctionName": runner_arn,
            "Payload": {"cursor.$": "$.cursor", "token.$": "$$.Task.Token"},
        },
        "TimeoutSecondsPath": "$.timeout",
        "Retry": [_RETRY_THROTTLE],
        "Catch": _CATCH_ALL,
        "Next": "Advance",
    }
    states = {
        "Advance": {
            "Type": "Task",
            "Resource": invoke,
            "Parameters": {"FunctionName": runner_arn, "Payload.$": "$"},
            "OutputPath": "$.Payload",
            "TimeoutSeconds": 180,
            "Retry": [_RETRY_RUNNER],
            "Next": "Choose",
        },
        "Choose": {
            "Type": "Choice",
            "Choices": [
                {"Variable": "$.do", "StringEquals": state.lower(), "Next": state}
                for state in ("Work", "Sleep", "Await", "Dispatch", "Succeed")
            ],
            "Default": "Fail",
        },
        "Work": {
            "Type": "Task",
            "Resource": invoke,
            "Parameters": {"FunctionName.$": "$.worker", "Payload.$": "$.order"},
            # Beside the cursor, so that nothing a worker returns can change whose outcome it is.
            "ResultSelector": {"payload.$": "$.Payload"},
            "ResultPath": "$.result",
            "TimeoutSeconds": 960,
            "Retry": [_RETRY_THROTTLE],
            "Catch": _CATCH_ALL,
            "Next": "Advance",
        },
        "Sleep": {"Type": "Wait", "TimestampPath": "$.until", "Next": "Advance"},
        # Being woken carries no news: whatever ends the wait, Advance reads the table.
        # A null path would discard the result too, but the CDK drops nulls from a definition.
        "Await": {**with_token, "ResultPath": "$.ignored"},
        "Dispatch": {
            **with_token,
            "HeartbeatSecondsPath": "$.heartbeat",
            "ResultSelector": {"payload.$": "$"},
            "ResultPath": "$.result",
        },
        "Succeed": {"Type": "Succeed"},
        "Fail": {"Type": "Fail", "Error": "RunFailed", "Cause": "The run's tasks say why."},
    }
    return {"Comment": "Runs any Tidegate DAG", "StartAt": "Advance", "States": states}

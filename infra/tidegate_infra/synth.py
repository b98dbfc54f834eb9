"""Writes a project's cloud assembly: its one stack's template, and the assets that it lists."""

from pathlib import Path
from typing import TYPE_CHECKING

from tidegate_infra.plan import Plan, make_plan
from tidegate_infra.targets import TARGETS, TargetName

if TYPE_CHECKING:
    from aws_cdk import App, Stack


def synthesize(
    project: Path, outdir: Path, *, target: TargetName = "lambda", stage: str | None = None
) -> str:
    """Write `<stack>.template.json` and `<stack>.assets.json`, and return the stack's name.

    Every asset is a single file, to be uploaded as it is. This starts Node, which stays until the
    process ends: a long-lived caller should run `python -m tidegate_infra --outdir` instead.
    """
    plan = make_plan(project, stage, TARGETS[target])
    # Only now, so that a mistake in the project is reported without the wait for CDK.
    from aws_cdk import App

    app = App(outdir=str(outdir.resolve()), analytics_reporting=False)
    stack = add_stack(app, plan)
    app.synth()
    return stack.stack_name


def add_stack(app: "App", plan: Plan) -> "Stack":
    from aws_cdk import Stack

    from tidegate_infra.construct import Deployment

    stack = Stack(app, plan.shape.settings.stack, description="Tidegate: data-aware scheduling")
    # CDK leaves the id "Default" out of logical ids, which gives the outputs their plain keys.
    Deployment(stack, "Default", plan)
    return stack

"""A program that synthesizes the stack for one shape. It is apart so that Node ends with it.

The release in that stack is only a stand-in: whoever deploys it uploads theirs in its place.
"""

import sys
from pathlib import Path

from tidegate.errors import TidegateError
from tidegate.model import codec
from tidegate_infra.plan import plan_for
from tidegate_infra.shape import Shape
from tidegate_infra.synth import add_stack
from tidegate_infra.targets import HOST


def _synthesize(project: Path, folder: Path) -> None:
    shape = codec.decode(Shape, (folder / "shape.json").read_bytes())
    stand_in = folder / "release.zip"
    stand_in.write_text(shape.digest)
    plan = plan_for(project, shape, HOST, stand_in)
    from aws_cdk import App

    app = App(outdir=str(folder / "cdk.out"), analytics_reporting=False)
    add_stack(app, plan)
    app.synth()


if __name__ == "__main__":
    try:
        _synthesize(Path(sys.argv[1]), Path(sys.argv[2]))
    except TidegateError as error:
        sys.exit(str(error))

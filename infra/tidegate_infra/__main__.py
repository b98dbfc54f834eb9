"""The app that `cdk.json` names. With `--outdir` it runs without the CDK command line."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from tidegate.errors import TidegateError
from tidegate_infra.synth import synthesize
from tidegate_infra.targets import TARGETS, target_for


def _context() -> dict[str, str]:
    """What `cdk.json` and `-c` say. Read as CDK reads it, to spare the wait for importing CDK."""
    overflow = os.environ.get("CONTEXT_OVERFLOW_LOCATION_ENV")
    rest = json.loads(Path(overflow).read_bytes()) if overflow else {}
    return {**json.loads(os.environ.get("CDK_CONTEXT_JSON", "{}")), **rest}


def main() -> None:
    context = _context()
    parser = argparse.ArgumentParser(prog="python -m tidegate_infra", description=__doc__)
    parser.add_argument("--project", type=Path, default=context.get("project", "."))
    parser.add_argument("--stage", default=context.get("stage"))
    parser.add_argument("--outdir", type=Path, default=os.environ.get("CDK_OUTDIR", "cdk.out"))
    parser.add_argument("--target", choices=TARGETS, default=target_for(os.environ).name)
    given = parser.parse_args()
    if not shutil.which(os.environ.get("JSII_NODE", "node")):
        sys.exit("CDK needs Node.js 20 or newer, and there is no `node` on the PATH.")
    # The CDK command line says so itself; relayed through Python, the banner is unreadable.
    os.environ.setdefault("JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION", "20")
    try:
        synthesize(given.project, given.outdir, target=given.target, stage=given.stage)
    except TidegateError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

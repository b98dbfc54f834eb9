"""Synthesized stacks, kept in the user's cache by shape.

They hold no DAG code, so one serves every edit and every project that has the same shape.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tidegate.errors import Refused
from tidegate.model import codec
from tidegate_cli.local.keeper import kept
from tidegate_cli.terminal import output
from tidegate_infra.shape import Shape

_KEPT_ASSEMBLIES = 20


@dataclass(frozen=True)
class Assembly:
    folder: Path
    stack: str

    @property
    def template_file(self) -> Path:
        return self.folder / f"{self.stack}.template.json"

    @property
    def template(self) -> dict[str, Any]:
        return dict(json.loads(self.template_file.read_bytes()))

    @property
    def release_key(self) -> str:
        """The asset from which the stack registers its release."""
        resources = self.template["Resources"].values()
        [registration] = [each for each in resources if each["Type"] == "Custom::TidegateRelease"]
        return str(registration["Properties"]["Key"])

    @property
    def assets(self) -> list[tuple[Path, dict[str, Any]]]:
        """Each file, with the `bucketName` and `objectKey` at which the template expects it."""
        listed = json.loads((self.folder / f"{self.stack}.assets.json").read_bytes())["files"]
        return [
            (self.folder / asset["source"]["path"], destination)
            for asset in listed.values()
            for destination in asset["destinations"].values()
        ]


def assembly_for(project: Path, shape: Shape) -> Assembly:
    shelf = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tidegate", "stacks")
    folder = shelf / shape.digest
    if not folder.is_dir():
        shelf.mkdir(parents=True, exist_ok=True, mode=0o700)
        with output.step("Synthesizing the stack, once for these settings and S3 locations"):
            _build(project, shape, folder)
    folder.touch()
    by_last_use = sorted(shelf.glob("[!.]*"), key=lambda each: each.stat().st_mtime, reverse=True)
    for stale in by_last_use[_KEPT_ASSEMBLIES:]:
        shutil.rmtree(stale, ignore_errors=True)
    return Assembly(folder, shape.settings.stack)


def _build(project: Path, shape: Shape, folder: Path) -> None:
    # Built aside and renamed, so that an interrupted build is never taken for a finished one.
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        Path(scratch, "shape.json").write_bytes(codec.encode(shape))
        command = [
            sys.executable,
            "-P",
            "-m",
            "tidegate_cli.local.synthesis",
            str(project),
            scratch,
        ]
        environment = {**os.environ, "JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION": "1"}
        with kept(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as job:
            assert job.stdout
            said = job.stdout.read().decode(errors="replace").strip()
            if job.wait():
                raise Refused(f"The stack could not be synthesized: {said}")
        try:
            Path(scratch, "cdk.out").rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another project built the same one meanwhile.
                raise

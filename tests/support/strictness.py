"""Holding every request that a process and its children make to AWS's own rules."""

import json
import os
from pathlib import Path

from tests.support.strict import aws_rules


class Strictness:
    def __init__(self, record):
        self._record = record
        record.write_text("")
        folder = str(Path(aws_rules.__file__).parent)
        self.environment = {
            "PYTHONPATH": os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")])),
            "BOTOCORE_EXPERIMENTAL__PLUGINS": "strict=aws_rules",
            aws_rules.RECORD_VARIABLE: str(record),
        }

    @property
    def _entries(self):
        return [json.loads(line) for line in self._record.read_text().splitlines()]

    @property
    def calls(self):
        return {call for call, _ in self._entries}

    @property
    def violations(self):
        return sorted({each for _, found in self._entries for each in found})

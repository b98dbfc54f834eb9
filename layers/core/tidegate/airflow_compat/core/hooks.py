"""The two hooks that come with Airflow itself."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from tidegate.sdk.secrets.connections import BaseHook


class FSHook(BaseHook):
    """The folder that a connection has as `path` in its extra."""

    def __init__(self, fs_conn_id: str = "fs_default", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.conn_id = fs_conn_id

    def get_path(self) -> str:
        return str(self.get_connection(self.conn_id).extra_dejson.get("path", ""))

    basepath = property(get_path)


class SubprocessResult(NamedTuple):
    exit_code: int
    output: str


class SubprocessHook(BaseHook):
    sub_process: subprocess.Popen[str] | None = None

    def run_command(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        output_encoding: str = "utf-8",
        cwd: str | None = None,
    ) -> SubprocessResult:
        """Logs the output, and gives its last line. With no `cwd` it runs in an empty folder."""
        line = ""
        with (
            nullcontext(cwd) if cwd else TemporaryDirectory() as folder,
            subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env=env,
                encoding=output_encoding,
                errors="backslashreplace",
                process_group=0,
            ) as self.sub_process,
        ):
            try:
                for line in self.sub_process.stdout or ():
                    self.log.info("%s", line.rstrip())
            except BaseException:
                self.send_sigterm()
                raise
        return SubprocessResult(self.sub_process.returncode, line.rstrip())

    def send_sigterm(self) -> None:
        if self.sub_process and self.sub_process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.sub_process.pid, signal.SIGTERM)

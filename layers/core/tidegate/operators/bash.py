"""A task that runs a Bash command."""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.operators.python import PythonOperator
from tidegate.sdk.context import Context
from tidegate.sdk.exceptions import AirflowException, AirflowSkipException
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.templating.templates import render

# It is built on the operators, so it is only named.
_SUBPROCESS_HOOK = "tidegate.airflow_compat.core.hooks:SubprocessHook"


class BashOperator(BaseOperator):
    """Logs the command's output, and passes on its last line."""

    template_fields: Sequence[str] = ("bash_command", "env", "cwd")
    template_ext: Sequence[str] = (".sh", ".bash")

    def __init__(
        self,
        *,
        bash_command: str,
        env: Mapping[str, str] | None = None,
        append_env: bool = False,
        output_encoding: str = "utf-8",
        skip_on_exit_code: int | Container[int] | None = 99,
        cwd: str | None = None,
        output_processor: Callable[[str], Any] = str,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.bash_command = bash_command
        self.env = env
        self.append_env = append_env
        self.output_encoding = output_encoding
        self.skip_on_exit_code = (
            [skip_on_exit_code] if isinstance(skip_on_exit_code, int) else skip_on_exit_code or []
        )
        self.cwd = cwd
        self.output_processor = output_processor
        self._process_group: int | None = None

    @cached_property
    def subprocess_hook(self) -> Any:
        """For a subclass that runs commands of its own."""
        return resolve_name(_SUBPROCESS_HOOK)()

    def get_env(self, context: Context) -> dict[str, str]:
        whole = self.env is None or self.append_env
        kept = {k: v for k, v in os.environ.items() if whole or k.startswith("AIRFLOW_CTX_")}
        return kept | {name: str(value) for name, value in (self.env or {}).items()}

    def execute(self, context: Context) -> Any:
        if self.cwd is not None and not Path(self.cwd).is_dir():
            raise AirflowException(f"The cwd {self.cwd} is not a folder in the worker.")
        self.log.info("Running: %s", self.bash_command)
        status, last_line = self._run_bash(self.get_env(context))
        if status in self.skip_on_exit_code:
            raise AirflowSkipException(f"The command ended with exit code {status}.")
        if status:
            ending = f" Its last line: {last_line}" if last_line else ""
            raise AirflowException(f"The command failed with exit code {status}.{ending}")
        return self.output_processor(last_line)

    def _run_bash(self, environment: dict[str, str]) -> tuple[int, str]:
        last_line = ""
        with subprocess.Popen(
            [shutil.which("bash") or "bash", "-c", str(self.bash_command)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self.cwd,
            env=environment,
            encoding=self.output_encoding,
            errors="backslashreplace",
            process_group=0,
        ) as process:
            self._process_group = process.pid
            try:
                assert process.stdout
                while line := process.stdout.readline(limits.XCOM_BYTES):
                    last_line = line.rstrip()
                    print(last_line)
                return process.wait(), last_line
            finally:
                self.on_kill()
                self._process_group = None

    def on_kill(self) -> None:
        if group := self._process_group:
            # macOS answers with a PermissionError once only zombies are left.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)


class BashDecoratedOperator(PythonOperator, BashOperator):
    """`@task.bash`: the function returns the command, or the name of a script."""

    custom_operator_name = "@task.bash"
    template_fields: Sequence[str] = (*PythonOperator.template_fields, "env", "cwd")
    template_ext: Sequence[str] = ()

    def __init__(self, **kwargs: Any) -> None:
        kwargs.update(bash_command="", multiple_outputs=False)
        super().__init__(**kwargs)

    def execute(self, context: Context) -> Any:
        command = PythonOperator.execute(self, context)
        if not isinstance(command, str) or not command.strip():
            raise Invalid(f"A @task.bash function must return a command, not {command!r}.")
        # Only now, or an argument that ends in `.sh` would be taken for a template file.
        self.template_ext = BashOperator.template_ext
        self.bash_command = render(command, context, self)
        return BashOperator.execute(self, context)

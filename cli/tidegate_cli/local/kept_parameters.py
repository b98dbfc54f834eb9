"""Keeps the variables and connections of local mode from one start to the next."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tidegate.errors import Invalid, TidegateError
from tidegate_cli.client.aws import Aws, plain_errors

_FOLDER = "/tidegate"
_SAVE_SECONDS = 2


class KeptParameters:
    """In a file that only its owner can read."""

    def __init__(self, aws: Aws, file: Path) -> None:
        self._aws, self._file = aws, file
        self._saved: dict[str, list[str]] | None = None

    def restore(self) -> None:
        """Once only, into an emulator that has just started, before any task can run."""
        if self._saved is not None:
            return
        try:
            saved = dict(json.loads(self._file.read_bytes())) if self._file.exists() else {}
        except (TypeError, ValueError):
            raise Invalid(f"{self._file} is damaged: mend it, or delete it.") from None
        for name, (kind, value) in saved.items():
            self._aws.client("ssm").put_parameter(
                Name=name, Type=kind, Value=value, Overwrite=True, Tier="Intelligent-Tiering"
            )
        self._saved = saved

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Now and then, since `dev` may be killed, and at the end."""
        stopped = threading.Event()

        def save_often() -> None:
            while not stopped.wait(_SAVE_SECONDS):
                self._save_if_alive()
            self._save_if_alive()

        saver = threading.Thread(target=save_often, daemon=True)
        saver.start()
        try:
            yield
        finally:
            stopped.set()
            saver.join(_SAVE_SECONDS * 2)

    def _save_if_alive(self) -> None:
        """Local mode itself reports an emulator that has stopped."""
        with suppress(TidegateError), plain_errors():
            self._save()

    def _save(self) -> None:
        pages = self._aws.client("ssm").get_paginator("get_parameters_by_path")
        found = pages.paginate(Path=_FOLDER, Recursive=True, WithDecryption=True)
        now = {each["Name"]: [each["Type"], each["Value"]] for each in found.search("Parameters[]")}
        if now != self._saved:
            draft = self._file.with_suffix(".new")
            with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
                json.dump(now, stream, indent=2)
            draft.replace(self._file)
            self._saved = now

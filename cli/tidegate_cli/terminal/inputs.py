"""Values that come as an argument, from a file or from standard input."""

import json
import sys
from getpass import getpass
from pathlib import Path
from typing import Any

from tidegate.errors import Invalid


class BadArgument(Invalid):
    """The command line itself is wrong, so the exit code is 2."""


def piped() -> str:
    """Standard input, without the line end that `echo` adds."""
    return _decoded(sys.stdin.buffer.read(), "Standard input").removesuffix("\n").removesuffix("\r")


def value_or_piped(given: str | None, prompt: str) -> str:
    """A value that is not an argument stays out of the shell's history."""
    if given not in (None, "-"):
        return str(given)
    return getpass(f"{prompt}: ") if sys.stdin.isatty() else piped()


def file_or_piped(file: Path) -> str:
    """`-` stands for standard input."""
    return piped() if str(file) == "-" else _read(file)


def json_object(given: str | None, option: str) -> dict[str, Any]:
    """`given` is JSON, or `@FILE`, or `-` for standard input."""
    if given is None:
        return {}
    text = piped() if given == "-" else _read(Path(given[1:])) if given[:1] == "@" else given
    example = """as in '{"region": "eu"}'"""
    try:
        value = json.loads(text)
    except ValueError as error:
        raise BadArgument(f"{option} is not JSON ({error}): write it {example}.") from None
    if not isinstance(value, dict):
        raise BadArgument(f"{option} must be a JSON object, {example}.")
    return value


def _read(file: Path) -> str:
    try:
        return _decoded(file.expanduser().read_bytes(), str(file))
    except OSError as error:
        raise BadArgument(f"{file} cannot be read: {error.strerror}.") from None


def _decoded(content: bytes, source: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadArgument(f"{source} is not UTF-8 text: save it as that.") from None

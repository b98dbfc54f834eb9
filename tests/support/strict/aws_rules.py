"""The patterns, lengths, ranges and enums of botocore's models, which only AWS itself enforces.

This is also a botocore plugin, so that the stack's functions can be held to them on an emulator.
It has a folder to itself, because that folder goes on their path.
"""

import json
import os
import re
from functools import cache
from pathlib import Path

RECORD_VARIABLE = "STRICT_AWS_RECORD"

_SIZED = ("string", "list", "map", "blob")
# Java reads two of these as one character, as JSON does.
_SURROGATES = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w")


@cache
def _compiled(pattern):
    """The models' patterns are Java's. Only some need more than `re`, which loads faster."""
    pattern = _SURROGATES.sub(lambda pair: json.loads(f'"{pair[0]}"'), pattern)
    if r"\p{" not in pattern:
        return re.compile(pattern)
    import regex

    return regex.compile(pattern)


def violations(shape, value, path=""):
    kind, rules = shape.type_name, shape.metadata
    if kind in _SIZED and not isinstance(value, str | bytes | list | tuple | dict):
        return  # A file.
    if kind in _SIZED or isinstance(value, int | float):
        size = len(value) if kind in _SIZED else value
        if not rules.get("min", size) <= size <= rules.get("max", size):
            yield f"{path}: {size} is outside {rules.get('min')} to {rules.get('max')}"
    if kind == "string" and isinstance(value, str):
        if shape.enum and value not in shape.enum:
            yield f"{path}: {value!r} is not one of {shape.enum}"
        if "pattern" in rules and not _compiled(rules["pattern"]).fullmatch(value):
            yield f"{path}: {value[:200]!r} does not match {rules['pattern']}"
    for part_shape, part, name in _parts(shape, value):
        yield from violations(part_shape, part, f"{path}.{name}")


def _parts(shape, value):
    if shape.type_name == "structure":
        members = shape.members
        return [(members[name], part, name) for name, part in value.items() if name in members]
    if shape.type_name == "list":
        return [(shape.member, part, number) for number, part in enumerate(value)]
    if shape.type_name == "map":
        keys = [(shape.key, key, "key") for key in value]
        return keys + [(shape.value, part, key) for key, part in value.items()]
    return []


def initialize_client_plugin(client):
    client.meta.events.register_first("before-parameter-build.*.*", _check)


def _check(params, model, **_):
    call = f"{model.service_model.service_name}.{model.name}"
    _record(call, *(violations(model.input_shape, params, call) if model.input_shape else ()))


@cache
def _record(call, *found):
    if record := os.environ.get(RECORD_VARIABLE):
        with Path(record).open("a") as file:
            file.write(json.dumps([call, found]) + "\n")

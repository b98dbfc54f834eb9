"""Connections as `airflow connections export` writes them: JSON, YAML or lines of `id=value`."""

import json
import re

import yaml  # type: ignore[import-untyped]

from tidegate.errors import Invalid

_ENV_LINE = re.compile(r"([^\s={:][^=:]*?)=(\{.*|[\w+.-]*://.*)")


def exported_connections(text: str, source: str) -> dict[str, str]:
    """Each as a URI or as JSON. The format is told from the text, since a pipe has no name."""
    lines = [line.strip() for line in text.splitlines() if line.strip()[:1] not in ("", "#")]
    pairs = [found for line in lines if (found := _ENV_LINE.fullmatch(line))]
    if len(pairs) == len(lines):
        return {pair[1].strip(): pair[2] for pair in pairs}
    where = ""
    try:
        exported = json.loads(text) if lines[0].startswith("{") else yaml.safe_load(text)
    except (ValueError, yaml.YAMLError) as error:
        # The parser's words are left out, because they may quote a password.
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else getattr(error, "lineno", None)
        exported, where = None, f" See line {line}." if line else ""
    if not isinstance(exported, dict):
        forms = "JSON, YAML or env, as `airflow connections export` writes"
        raise Invalid(f"{source} is not {forms}.{where}")
    return {str(conn_id): _text(value) for conn_id, value in exported.items()}


def _text(value: object) -> str:
    if not isinstance(value, dict):
        return str(value)
    return json.dumps({field: part for field, part in value.items() if part is not None})

"""`tidegate why`"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli.arguments import options
from tidegate_cli.client import connect
from tidegate_cli.client.api import Body, route, run_route
from tidegate_cli.display import runs
from tidegate_cli.terminal import dates, output

# A node's words, and the nodes below it.
Reading = Callable[[Body], tuple[str, list[Body]]]


def why(
    dag_id: options.DagId,
    run_id: Annotated[
        str | None,
        typer.Argument(metavar="[RUN_ID]", help="Say what caused this run: an id, or `latest`."),
    ] = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Say why a DAG is or is not running, or what caused a run."""
    with connect.to_api(project, stack) as api:
        if run_id is None:
            answer = api.get(route("dags", dag_id, "why"))
        else:
            answer = api.get(run_route(runs.find(api, dag_id, run_id), "why"))
    if as_json:
        output.as_json(answer)
        return
    _say(answer["summary"], "bold")
    for paragraph in filter(None, _details(answer)):
        output.result("")
        for line in paragraph:
            _say(line)


def _details(answer: Body) -> Iterator[list[str]]:
    if "cause" in answer:
        yield list(_tree(answer["cause"], _cause))
        return
    if answer["condition"]:
        heading = [f"For the partition {key}:"] if (key := answer["partition_key"]) else []
        yield [*heading, *_tree(answer["condition"], _condition)]
    yield [f"- {reason['message']}" for reason in answer["reasons"]]


def _say(line: str, style: str | None = None) -> None:
    # An object's key or a task's error may hold anything, and a terminal must not obey it.
    output.result("".join(c if c.isprintable() else " " for c in line), style)


def _tree(node: Body, read: Reading, lead: str = "", indent: str = "") -> Iterator[str]:
    words, below = read(node)
    yield lead + words
    for number, child in enumerate(below, 1):
        branch, stem = ("`- ", "   ") if number == len(below) else ("|- ", "|  ")
        yield from _tree(child, read, indent + branch, indent + stem)


def _condition(node: Body) -> tuple[str, list[Body]]:
    mark = "[x]" if node["met"] else "[ ]"
    if node["kind"] != "asset":
        return f"{mark} {node['kind']} of", node["parts"]
    latest = ", latest" if node["latest"] else ""
    within = f", within {dates.duration(span)}" if (span := node["within_seconds"]) else ""
    return f"{mark} {node['name']}{latest}{within}", []


def _cause(node: Body) -> tuple[str, list[Body]]:
    rest = {"message": f"({node['omitted']:,} not followed)", "causes": [], "omitted": 0}
    return node["message"], [*node["causes"], *([rest] if node["omitted"] else [])]

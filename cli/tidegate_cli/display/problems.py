"""What `check` says of a project: its DAGs, its problems by cause, and how much of it is ready."""

from collections.abc import Iterable, Iterator

from tidegate.loading import LoadResult, Problem
from tidegate.loading.causes import by_cause
from tidegate_cli.terminal import output

_PLACES_OF_A_WARNING = 10


def show_report(loaded: LoadResult) -> None:
    graphs = loaded.ready_graphs
    rows = [(graph.dag_id, len(graph.tasks), loaded.file_of(graph)) for graph in graphs]
    output.table(("DAG", "Tasks", "File"), rows)
    for line in _lines("warning", loaded.warnings, _PLACES_OF_A_WARNING):
        output.result(output.printable(line), "yellow")
    for line in _lines("error", loaded.errors, len(loaded.errors)):
        output.result(output.printable(line), "red")
    colour = "red" if loaded.errors else "green"
    counted = {"DAG": graphs, "error": loaded.errors, "warning": loaded.warnings}
    summary = ", ".join(output.count(len(found), noun) for noun, found in counted.items())
    output.result(f"{summary}.", colour)
    output.result(
        f"{len(loaded.ready_files)} of {len(loaded.dag_files)} DAG files are ready", colour
    )


def _lines(kind: str, problems: Iterable[Problem], most: int) -> Iterator[str]:
    for cause in by_cause(problems):
        if len(cause.problems) == 1:
            yield f"{kind}: {cause.problems[0][0]}"
            continue
        yield f"{kind} in {output.count(len(cause.files), 'file')}: {cause.message}"
        for problem, blanks in cause.problems[:most]:
            origin = [f"in {problem.origin}"] if problem.origin else []
            yield "  ".join(["", problem.place, *origin, *blanks])
        if (more := len(cause.problems) - most) > 0:
            yield f"  and {more:,} more, which --json lists"

"""What loading a project comes to."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from tidegate.model.manifest import Graph
from tidegate.model.release import Release


@dataclass(frozen=True, order=True)
class Problem:
    # Relative to the project.
    file: str
    line: int
    message: str
    # If the trouble lies in another file, which this one uses: that file and its line.
    origin: str = ""

    @classmethod
    def passed_on(cls, file: str, line: int, origin: str, cause: str) -> "Problem":
        return cls(file, line, f"In {origin}: {cause}", origin)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def cause(self) -> str:
        return self.message.removeprefix(f"In {self.origin}: ")

    def __str__(self) -> str:
        return f"{self.place}: {' '.join(self.message.split())}"


@dataclass(frozen=True)
class LoadResult:
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    # Of the DAGs that loaded, whether or not others failed.
    graphs: tuple[Graph, ...] = ()
    # None when there are errors.
    release: Release | None = None
    dags_folder: str = "dags"
    # Those that define DAGs or are meant to, relative to the project.
    dag_files: tuple[str, ...] = ()

    @property
    def ready_files(self) -> list[str]:
        failed = {error.file for error in self.errors}
        return [file for file in self.dag_files if file not in failed]

    @property
    def ready_graphs(self) -> list[Graph]:
        failed = {error.file for error in self.errors}
        return [graph for graph in self.graphs if self.file_of(graph) not in failed]

    def file_of(self, graph: Graph) -> str:
        """Relative to the project."""
        return PurePosixPath(self.dags_folder, graph.file).as_posix()

    def report(self) -> dict[str, Any]:
        """What `tidegate check --json` prints."""
        return {
            "dags": [
                {
                    "dag_id": graph.dag_id,
                    "file": self.file_of(graph),
                    "tasks": [
                        {"task_id": task.task_id, "upstream": list(task.upstream)}
                        for task in graph.tasks
                    ],
                }
                for graph in self.ready_graphs
            ],
            "errors": _entries(self.errors),
            "warnings": _entries(self.warnings),
        }


def _entries(problems: Iterable[Problem]) -> list[dict[str, Any]]:
    return [{"file": each.file, "line": each.line, "message": each.message} for each in problems]

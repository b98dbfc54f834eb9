"""What loading a project comes to."""

from dataclasses import asdict, dataclass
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

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {' '.join(self.message.split())}"


@dataclass(frozen=True)
class LoadResult:
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    # Of the DAGs that loaded, whether or not others failed.
    graphs: tuple[Graph, ...] = ()
    # None when there are errors.
    release: Release | None = None
    dags_folder: str = "dags"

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
                for graph in self.graphs
            ],
            "errors": [asdict(problem) for problem in self.errors],
            "warnings": [asdict(problem) for problem in self.warnings],
        }

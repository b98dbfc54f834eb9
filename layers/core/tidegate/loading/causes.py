"""Puts together the problems that one change, or one kind of change, would mend."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tidegate.loading.result import Problem

# What messages of one kind differ in: the names of DAGs, tasks and the like, and counts.
_PARTICULAR = re.compile(
    r"((?:(?<=\bDAG )|(?<=\bTask )|(?<=and task )|(?<=both use )|(?<=\bpool )|(?<=\bAsset ))"
    r"(?!has\b|files?\b)[^\s:,]+(?<!\.)"
    r"|(?:(?<=variable )|(?<=connection )|(?<=prints ))(?:'[^']*'|\"[^\"]*\")"
    r"|\bAIRFLOW_(?:VAR|CONN)_\w+|^airflow\.\S+(?= needs)"
    r"|^\S+(?= runs on | triggers )|(?<=execution_timeout of )(?:\d+ days?, )?[\d:]+"
    r"|(?<=starts )(?:more than )?[\d,]+ runs?)"
)
_BLANK = "..."


@dataclass(frozen=True)
class Cause:
    # With a blank wherever the problems' messages differ.
    message: str
    # Each with what fills the blanks for it.
    problems: list[tuple[Problem, list[str]]]

    @property
    def files(self) -> set[str]:
        return {problem.file for problem, _ in self.problems}


def by_cause(problems: Iterable[Problem]) -> list[Cause]:
    """The most files first. A helper's own problem gives way to those of the files that use it."""
    problems = sorted(problems)
    passed_on = {(problem.origin, problem.cause) for problem in problems}
    kinds = defaultdict(list)
    for problem in problems:
        pieces = _PARTICULAR.split(" ".join(problem.cause.split()))
        kinds[tuple(pieces[::2])].append((problem, pieces))
    causes = []
    for found in kinds.values():
        shown = [each for each in found if (each[0].place, each[0].cause) not in passed_on]
        causes.append(_cause(shown))
    return sorted(causes, key=lambda cause: -len(cause.files))


def _cause(found: list[tuple[Problem, list[str]]]) -> Cause:
    columns = list(zip(*(pieces for _, pieces in found), strict=True))
    blanks = [index for index, column in enumerate(columns) if len(set(column)) > 1]
    message = "".join(_BLANK if i in blanks else column[0] for i, column in enumerate(columns))
    return Cause(message, [(problem, [pieces[i] for i in blanks]) for problem, pieces in found])

"""Task graphs with the final states that Airflow 3.3.2 gave them, against the pure core."""

import json
from pathlib import Path
from random import Random

import pytest

from tests.support.world import task
from tidegate.model.manifest import Graph
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark

LINES = (Path(__file__).parents[2] / "oracle" / "graphs.jsonl").read_text().splitlines()
CASES = [json.loads(line) for line in LINES]
ENDS = {"fail": Mark.FAILED, "skip": Mark.SKIPPED}


def left_out(graph, task_id, spec):
    if spec["does"] == "stop":
        return graph.descendants([task_id])
    if spec["does"] == "branch":
        followed = {*spec["follow"], *graph.descendants(spec["follow"])}
        return set(graph.downstream[task_id]) - followed
    return ()


@pytest.mark.parametrize("case", CASES, ids=[case["dag_id"] for case in CASES])
def test_a_graph_ends_as_in_airflow_whatever_order_its_tasks_end_in(case):
    specs = case["tasks"]
    tasks = (
        task(name, *spec["upstream"], trigger_rule=spec["rule"]) for name, spec in specs.items()
    )
    graph = Graph(dag_id=case["dag_id"], file="", tasks=tuple(tasks))
    for seed in range(10):
        random, board = Random(seed), Board(graph, "")
        board.settle()
        while board.run_state == "running":
            for instance in board.startable({}):
                board[instance] = Mark.ACTIVE
            ending = random.choice(list(board.instances(Mark.ACTIVE)))
            board = Board(graph, board.text)
            board[ending] = ENDS.get(specs[ending.task_id]["does"], Mark.SUCCESS)
            board.skip(ending, left_out(graph, ending.task_id, specs[ending.task_id]))
            board.settle()
        states = {instance.task_id: board[instance].name.lower() for instance in board.instances()}
        assert states == {name: spec["state"] for name, spec in specs.items()}
        assert board.run_state == case["state"]

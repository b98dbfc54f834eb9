"""Testing DAGs with no AWS. The scheduler's own code decides, over a stack in memory."""

from tidegate.testing.deployment import load_dag
from tidegate.testing.in_process import run_dag
from tidegate.testing.results import Event, RunResult
from tidegate.testing.simulation import Simulation

__all__ = ["Event", "RunResult", "Simulation", "load_dag", "run_dag"]

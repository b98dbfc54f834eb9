"""The parts of Airflow's core that providers import, and that the SDK has no use for."""

"""A seeded simulation of the real control code under faults: `python -m tests.simulation`."""

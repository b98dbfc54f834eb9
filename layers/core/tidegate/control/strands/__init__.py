"""The executions that carry a run: starting them, and waking those that wait."""

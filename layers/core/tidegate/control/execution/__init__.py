"""The runner's step: it takes a try's outcome, and orders the next try."""

"""The process in which user code runs: its state, its log, its time and its children."""

"""The ports, implemented in memory, to run the real control code in one process."""

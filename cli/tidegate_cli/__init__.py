"""The command line and local mode."""

"""Runs: creating, clearing and ending them, one at a time or as a backfill."""

"""Importing DAG files and finding what they define, alike for the loader and a worker."""

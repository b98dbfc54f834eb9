"""Use cases. Each one reads, decides, commits and then acts, and is safe to repeat."""
